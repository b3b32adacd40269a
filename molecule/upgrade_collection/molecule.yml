---
# Today's collection takes over nodes from release 0.2.0.
scenario:
  test_sequence: [destroy, create, verify, destroy]
