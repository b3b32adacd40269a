---
# An answer is an extra variable, and beats the inventory even if it is empty. So no question has a default, and
# `min: 1` has AWX refuse empty text. A question that is left out leaves the inventory's value in force.
survey_pace:
  - variable: gpufleet_max_unavailable
    question_name: Most nodes closed at once
    question_description: A count, or a share such as 10%.
    type: text
    min: 1
    max: 8
    required: false
  - variable: gpufleet_wait
    question_name: Seconds to wait for jobs
    question_description: A node whose jobs last longer stays closed until a later run finishes it.
    type: integer
    min: 0
    max: 86400
    required: false
  - variable: gpufleet_evict_after
    question_name: Evict jobs this long after closing their node
    question_description: Seconds, a time such as 48h, or never. Evicted jobs lose their work.
    type: text
    min: 1
    max: 9
    required: false
  - variable: maintenance_retry
    question_name: Try a failed change again
    question_description: Clears the failure that halts the rollout.
    type: multiplechoice
    choices: ["false", "true"]
    required: false

survey_reboots:
  - variable: gpufleet_allow_reboot
    question_name: Allow reboots
    question_description: Only a closed and idle node that needs it is rebooted.
    type: multiplechoice
    choices: ["false", "true"]
    required: false

survey_restarts:
  - variable: maintenance_restart
    question_name: Restart every startd
    question_description: Even where nothing needs it. Jobs are waited for.
    type: multiplechoice
    choices: ["false", "true"]
    required: false

survey_patch_day:
  - variable: gpufleet_updated_since
    question_name: Update each node that has had no updates since
    question_description: A time that has passed, such as 2027-01-12T08:00Z.
    type: text
    min: 1
    max: 60
    required: false
  - variable: os_updates_scope
    question_name: Which updates
    question_description: All, or only those for security.
    type: multiplechoice
    choices: [all, security]
    required: false
  - variable: os_updates_exclude
    question_name: Packages to leave alone
    question_description: Names with commas between them, such as lustre-*, zfs*.
    type: text
    min: 1
    max: 1000
    required: false
  - variable: gpufleet_booted_since
    question_name: Reboot each node that booted before
    question_description: A time that has passed, such as 2027-01-12T08:00Z.
    type: text
    min: 1
    max: 60
    required: false
  - variable: gpufleet_reboot_if_required
    question_name: Reboot each node whose OS asks for it
    question_description: Also for updates that were installed by other means.
    type: multiplechoice
    choices: ["false", "true"]
    required: false

survey_removal:
  - variable: maintenance_return_to_service
    question_name: Go ahead if that returns something to service
    question_description: Such as a cordoned node, or a GPU that is offline.
    type: multiplechoice
    choices: ["false", "true"]
    required: false

survey_audit:
  - variable: gpufleet_fail_on_findings
    question_name: Fail on findings
    question_description: The job then fails on any fault, warning or unreachable host, after making the report.
    type: multiplechoice
    choices: ["false", "true"]
    required: false

survey_selftest:
  - variable: selftest_runtimes
    question_name: Where to test
    question_description: By default in every runtime that is installed.
    type: multiselect
    choices: [bare, apptainer, docker]
    required: false

survey_gpu:
  - variable: gpufleet_gpu
    question_name: GPU
    question_description: Its short id, UUID, PCI address or serial number.
    type: text
    min: 1
    max: 64
    required: true

survey_cordon:
  - variable: gpufleet_cordon_name
    question_name: Name of the cordon
    question_description: Cordons of different names stack. Lifting one leaves the others.
    type: text
    min: 1
    max: 60
    required: false

survey_reason:
  - variable: gpufleet_reason
    question_name: Reason
    question_description: One line. It shows in the machine ad and the audit.
    type: text
    min: 1
    max: 200
    required: true
