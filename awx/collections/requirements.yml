---
collections:
  # Your copy of gpufleet.htcondor. Name a tag or a commit, so that a plan and its rollout run the same code.
  - name: https://git.example.org/hpc/gpufleet-htcondor.git
    type: git
    version: main
