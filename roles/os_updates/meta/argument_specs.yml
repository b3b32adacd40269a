---
argument_specs:
  main:
    short_description: Install the operating system's updates without losing a job
    description:
      - Downloads the updates through apt or dnf while jobs run, and installs them on the closed, idle node.
      - HTCondor, the driver and the container toolkit stay at their versions. So does every package that the site holds.
      - A new kernel stays only if it has an NVIDIA module. The reboot needs C(gpufleet_allow_reboot).
    options:
      gpufleet_updated_since:
        description:
          - Each node gets its updates once, unless it has had them since this time, such as V(2027-01-12T08:00Z).
            Without it the role does nothing.
        type: str
      os_updates_scope:
        description: Which updates to install.
        type: str
        choices: [all, security]
        default: all
      os_updates_exclude:
        description: The packages to leave alone. A name may hold V(*) and V(?).
        type: list
        elements: str
        default: []
