---
# GPU settings cost no job, outlive a reboot and a reload of the driver, and can be undone.
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
