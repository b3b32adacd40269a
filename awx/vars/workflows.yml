---
workflows:
  - name: GPU fleet - change
    description: Audit, plan, approval, rollout, audit.
    ask_limit_on_launch: true
    allow_simultaneous: false
    # Its answers reach every node, so the plan and the rollout get the same.
    survey: "{{ survey_pace + survey_reboots + survey_restarts }}"
    nodes:
      # One dead host fails a job. Whether that stops the change is for the approver to say.
      - identifier: Audit before
        job_template: GPU fleet - audit
        always_nodes: [Plan]
      - identifier: Plan
        job_template: GPU fleet - plan
        always_nodes: [Approval]
      - identifier: Approval
        approval:
          name: Roll out the GPU fleet's plan
          description: Read the output of the plan job first.
          timeout: 86400
        success_nodes: [Rollout]
      # Not `always`: AWX would count a failed rollout as handled, and the workflow as a success.
      - identifier: Rollout
        job_template: GPU fleet - rollout
        success_nodes: [Audit after]
      - identifier: Audit after
        job_template: GPU fleet - audit
