---
argument_specs:
  main:
    short_description: Explain every GPU that the pool lacks
    description:
      - Follows each GPU from the PCI bus to the machine ad, and writes a report on the controller. Changes no node.
      - Registers C(audit_result), with C(totals), C(headline), C(summary) and C(files). Sets the statistics
        C(gpufleet_audit) and C(gpufleet_report).
    options:
      gpufleet_report_dir:
        description: The folder on the controller for the report. A relative path starts at the working directory.
        type: str
        default: gpufleet-report
      gpufleet_report_host:
        description: A host of the inventory that gets a copy of the report, for a controller whose disk does not last.
        type: str
      gpufleet_report_host_dir:
        description: The folder on that host. Each run adds a folder to it, and C(latest) links to the last without a limit.
        type: str
        default: /srv/gpufleet-reports
      gpufleet_expected_gpus:
        description:
          - The cards that a host should have, as a count or as a list of UUIDs or PCI addresses. Without it, a card
            that was gone before the node booted cannot be missed.
        type: raw
      gpufleet_fail_on_findings:
        description: Whether the run fails, after writing the report, on any fault, warning or unreachable host.
        type: bool
        default: false
      audit_probe_timeout:
        description: The time that a node gets for the look at its driver, and again for discovery, in seconds or like V(2m).
        type: raw
        default: 30
