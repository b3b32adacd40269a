---
# The physics group bought this node. Others' jobs use what is idle, and give way after half an hour.
startd_gpu_owner_groups: [group_physics]
startd_gpu_grace: 30m

# A host's mapping replaces the group's, so it names Rack too.
startd_gpu_attributes:
  Rack: r14
  BoughtBy: physics
