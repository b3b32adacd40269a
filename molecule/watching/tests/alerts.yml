---
# For `promtool test rules`: the alerts that a lab cannot wait for.
rule_files: [gpufleet.rules.yml]
tests:
  - interval: 1h
    input_series:
      - {series: 'gpufleet_node_closed_since_timestamp_seconds{instance="a", by="administrator", reason="fan"}', values: 0x200}
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 190h, exp_samples: []}
      - expr: count by (alertname) (ALERTS)
        eval_time: 193h
        exp_samples: [{labels: '{alertname="GPUFleetNodeClosedTooLong"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'gpufleet_health_valid_until_timestamp_seconds{instance="stopped"}', values: 120x40}
      - {series: 'gpufleet_health_valid_until_timestamp_seconds{instance="well"}', values: 120+60x40}
      - {series: 'gpufleet_health_valid_until_timestamp_seconds{instance="patching"}', values: 120x40}
      - {series: 'gpufleet_node_closed_since_timestamp_seconds{instance="patching", by="maintenance"}', values: 0x40}
      - {series: 'gpufleet_gpu_gate_passed{instance="booting", pci_bus_id="1", gate="driver"}', values: 0x40}
      - {series: 'gpufleet_health_problem_info{instance="ill", code="c", reason="r"}', values: 1x40}
      - {series: 'gpufleet_startd_up{instance="down"}', values: 0x40}
      - {series: 'gpufleet_startd_up{instance="restarts"}', values: 0x10 1x30}
      - {series: 'gpufleet_change_failed_timestamp_seconds{instance="failed", reason="r"}', values: 1x40}
      - {series: 'gpufleet_rollout_halted{instance="failed"}', values: 1x40}
      - {series: 'gpufleet_change_failed_timestamp_seconds{instance="cordoned", reason="r"}', values: 1x40}
      - {series: 'gpufleet_rollout_halted{instance="cordoned"}', values: 0x40}
      - {series: 'gpufleet_gpu_gate_passed{instance="hidden", pci_bus_id="1", gate="advertised"}', values: 0x40}
      - {series: 'gpufleet_gpu_gate_passed{instance="display", pci_bus_id="1", gate="advertised"}', values: 0x40}
      - {series: 'gpufleet_gpu_excluded{instance="display", pci_bus_id="1"}', values: 1x40}
      - {series: 'gpufleet_gpu_out_since_timestamp_seconds{instance="ecc", pci_bus_id="1", by="health check"}', values: 1x40}
      - {series: 'gpufleet_gpu_gate_passed{instance="pulled", pci_bus_id="1", gate="bus"}', values: 0x40}
      - {series: 'gpufleet_gpu_out_since_timestamp_seconds{instance="pulled", pci_bus_id="1", by="administrator"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="GPUFleetHealthCheckStale", instance="stopped"}', value: 1}
          - {labels: '{alertname="GPUFleetHealthCheckFailing", instance="ill"}', value: 1}
          - {labels: '{alertname="GPUFleetStartdDown", instance="down"}', value: 1}
          - {labels: '{alertname="GPUFleetRolloutHalted", instance="failed"}', value: 1}
          - {labels: '{alertname="GPUFleetGPUNotOffered", instance="hidden"}', value: 1}
          - {labels: '{alertname="GPUFleetGPUOut", instance="ecc"}', value: 1}
