---
# A node with HTCondor's default intervals, which the lab's short ones would hide, stands idle and then gets jobs.
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
