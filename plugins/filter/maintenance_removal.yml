---
DOCUMENTATION:
  name: maintenance_removal
  short_description: Give the course of a run that takes the collection off a node
  version_added: 0.2.0
  author: gpufleet.htcondor maintainers (@gpufleet)
  description:
    - A pure function that the C(maintenance) role calls on the controller. Playbooks should use the role.
  options:
    _input:
      description: The C(settings) from M(gpufleet.htcondor.check_variables).
      type: dict
      required: true

EXAMPLES: |
  course: "{{ checked.settings | gpufleet.htcondor.maintenance_removal }}"

RETURN:
  _value:
    description: What P(gpufleet.htcondor.maintenance_course#filter) returns where no role has anything to do.
    type: dict
