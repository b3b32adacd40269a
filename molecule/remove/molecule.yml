---
# Hand-built nodes with faults that administrators have reported. Each test breaks them first, then runs site.
scenario:
  test_sequence: [destroy, create, verify, destroy]
