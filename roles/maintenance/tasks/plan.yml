---
- name: Observe the node
  gpufleet.htcondor.node_info:
    knobs: "{{ __maintenance_settings.startd_gpu_attributes | list }}"
    docker_settings: >-
      {{ __maintenance_settings.container_runtime_docker_settings
         if 'docker' in __maintenance_settings.container_runtime_engines else omit }}
    htcondor_package: "{{ __maintenance_settings.htcondor_package_version is not none }}"
    central_manager: >-
      {{ __maintenance_settings.htcondor_central_manager | default(omit, true)
         if 'htcondor' in __maintenance_checked.roles and __maintenance_settings.htcondor_open_firewall else omit }}
    driver_services: >-
      {{ __maintenance_settings.nvidia_driver_services if 'nvidia_driver' in __maintenance_checked.roles else omit }}
    policy: "{{ __maintenance_checked.policy if 'startd_gpu' in __maintenance_checked.roles else omit }}"
  register: __maintenance_observed

- name: Start with no plans
  ansible.builtin.set_fact:
    __maintenance_plans: {}
    # The node obeys the run that saw it last, going by its own clock.
    __maintenance_run: "{{ __maintenance_run | float or __maintenance_observed.node.now }}"
    __maintenance_newer_plan: {}
    __maintenance_course: >-
      {{ __maintenance_observed.node
         | gpufleet.htcondor.maintenance_course({}, __maintenance_gpus_only, __maintenance_settings) }}

- name: Let each role plan
  ansible.builtin.include_role:
    name: gpufleet.htcondor.{{ __maintenance_role }}
    tasks_from: plan
  loop: "{{ __maintenance_checked.roles }}"
  loop_control:
    loop_var: __maintenance_role
  when: not __maintenance_course.pass_over

- name: Join the plans
  ansible.builtin.set_fact:
    __maintenance_course: >-
      {{ __maintenance_observed.node
         | gpufleet.htcondor.maintenance_course(__maintenance_plans, __maintenance_gpus_only, __maintenance_settings) }}

- name: Refuse what cannot work
  ansible.builtin.fail:
    msg: "{{ __maintenance_course.blockers }}"
  when: __maintenance_course.blockers | length > 0 and not __maintenance_course.resumes

- name: Validate the configuration and work out its cost
  gpufleet.htcondor.startd_config:
    declaration: "{{ __maintenance_course.declaration }}"
    restart: "{{ __maintenance_settings.maintenance_restart }}"
    retry: "{{ __maintenance_settings.maintenance_retry }}"
    rehearse: "{{ __maintenance_course.can_rehearse }}"
  check_mode: true
  register: __maintenance_assessed
  changed_when: ansible_check_mode and __maintenance_assessed.changed
  when: not __maintenance_course.pass_over
