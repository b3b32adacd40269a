---
gpu_nodes:
  hosts:
    gpu[01:16].example.org:
