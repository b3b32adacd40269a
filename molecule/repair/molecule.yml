---
# A card fails, is repaired, proven and returned, or stays out. Its neighbour's job runs on.
scenario:
  test_sequence: [destroy, create, verify, destroy]
