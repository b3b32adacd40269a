---
# The job templates of awx/, launched through ansible-runner as AWX launches them.
scenario:
  test_sequence: [destroy, create, verify, destroy]
