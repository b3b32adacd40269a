---
gpu_nodes:
  hosts:
    gpu[01:16]:

# The status playbook logs in here to ask the collector. Nothing on this host is changed.
central_manager:
  hosts:
    cm.example.org:
