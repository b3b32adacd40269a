---
credential_types:
  - name: HTCondor pool token
    description: The IDTOKEN with which execute nodes join the pool in htcondor_central_manager.
    kind: cloud  # what AWX calls any credential that is injected
    inputs:
      fields:
        - id: token
          label: Token
          help_text: The line that condor_token_create prints.
          type: string
          secret: true
      required: [token]
    injectors:
      extra_vars:
        htcondor_token: !unsafe "{{ token }}"
