---
# Hand-built nodes get the collection, and lose it again.
scenario:
  test_sequence: [destroy, create, verify, destroy]
