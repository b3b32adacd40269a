---
# The README's steps make an execute node of a bare machine, and every kind of job gets its own GPU there.
scenario:
  test_sequence: [destroy, create, verify, destroy]
