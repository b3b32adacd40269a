---
# The guides' own commands and variables, typed by a reader who starts from a fresh clone.
scenario:
  test_sequence: [destroy, create, verify, destroy]
