---
# What an administrator sees in the status playbook, the inventory plugin and a real Prometheus.
scenario:
  test_sequence: [destroy, create, verify, destroy]
