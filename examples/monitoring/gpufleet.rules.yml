---
# Alerts on the metrics that startd_gpu_metrics_dir turns on. Add this file to rule_files in prometheus.yml.
groups:
  - name: gpufleet
    rules:
      - alert: GPUFleetGPULost
        expr: >-
          min by (instance, UUID, pci_bus_id) (gpufleet_gpu_gate_passed{gate=~"bus|driver"}) == 0
          and on (instance, pci_bus_id) gpufleet_gpu_out_since_timestamp_seconds{by!="administrator", code!="gpu_unproven"}
          unless on (instance, pci_bus_id) gpufleet_gpu_excluded == 1
        labels: {severity: critical}
        annotations:
          summary: The GPU at {{ $labels.pci_bus_id }} on {{ $labels.instance }} has left the bus, or does not answer.
          description: The audit playbook gives the cause. The gpu_repair playbook tries to bring the GPU back.

      - alert: GPUFleetGPUOut
        expr: >-
          gpufleet_gpu_out_since_timestamp_seconds{by!="administrator", code!="gpu_unproven"}
          unless on (instance, pci_bus_id) gpufleet_gpu_gate_passed{gate=~"bus|driver"} == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.UUID }} on {{ $labels.instance }} is out of service: {{ $labels.reason }}"
          description: No new job gets it. Run the gpu_repair playbook.

      - alert: GPUFleetGPUNotOffered
        expr: >-
          gpufleet_gpu_gate_passed{gate="advertised"} == 0
          unless on (instance, pci_bus_id) gpufleet_gpu_out == 1
          unless on (instance, pci_bus_id) gpufleet_gpu_excluded == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: HTCondor does not offer {{ $labels.UUID }} on {{ $labels.instance }}, though nobody took it out.
          description: The audit playbook gives the cause and the remedy.

      - alert: GPUFleetHealthCheckFailing
        expr: gpufleet_health_problem_info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no GPU job: {{ $labels.reason }}"
          description: The audit playbook gives the remedy. The next good check reopens the node.

      - alert: GPUFleetHealthCheckStale
        expr: >-
          time() - gpufleet_health_valid_until_timestamp_seconds > 0
          unless on (instance) gpufleet_node_closed_since_timestamp_seconds{by="maintenance"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The health check on {{ $labels.instance }} has stopped, so the node takes no GPU job.
          description: Its other metrics are out of date too. Read `systemctl status 'gpufleet-health@*'` there.

      - alert: GPUFleetStartdDown
        expr: gpufleet_startd_up == 0 unless on (instance) gpufleet_health_state{state="paused"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The startd on {{ $labels.instance }} does not answer.
          description: Read `systemctl status condor` and the StartLog there.

      # Set this a little above your longest job.
      - alert: GPUFleetNodeClosedTooLong
        expr: time() - gpufleet_node_closed_since_timestamp_seconds > 8 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been closed for {{ $value | humanizeDuration }}: {{ $labels.reason }}"
          description: The uncordon playbook lifts a cordon. The site playbook finishes a change.

      - alert: GPUFleetRolloutHalted
        expr: gpufleet_change_failed_timestamp_seconds and on (instance) gpufleet_rollout_halted == 1
        labels: {severity: warning}
        annotations:
          summary: "A change failed on {{ $labels.instance }}, so no further node gets it: {{ $labels.reason }}"
          description: Correct the variables, run site with maintenance_retry=true, or cordon that node.
