---
# The collection as a site gets it, under the oldest and the newest Ansible and Python that it supports.
scenario:
  test_sequence: [destroy, create, verify, destroy]
