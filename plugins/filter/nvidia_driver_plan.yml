---
DOCUMENTATION:
  name: nvidia_driver_plan
  short_description: Decide what the nvidia_driver role has to do
  version_added: 0.1.0
  author: gpufleet.htcondor maintainers (@gpufleet)
  description:
    - A pure function that the C(nvidia_driver) role calls on the controller. Playbooks should use the role.
  positional: settings, roles
  options:
    _input:
      description: The C(node) that M(gpufleet.htcondor.node_info) returns.
      type: dict
      required: true
    settings:
      description: The C(settings) that M(gpufleet.htcondor.check_variables) returns.
      type: dict
      required: true
    roles:
      description: The roles of the run. By default C(gpufleet_roles).
      type: list
      elements: str

EXAMPLES: |
  result: "{{ observed.node | gpufleet.htcondor.nvidia_driver_plan(checked.settings) }}"

RETURN:
  _value:
    description: The role's C(steps), C(problems) and C(blockers), and the values that its tasks use.
    type: dict
