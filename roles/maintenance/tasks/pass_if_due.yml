---
# A file of its own, since the condition of a looped include is tested for all its items before the first runs.
- name: Check the rollout's progress
  ansible.builtin.include_tasks: pass.yml
  when: __maintenance_goes_on
