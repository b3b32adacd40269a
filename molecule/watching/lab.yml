---
nodes:
  watched:
    htcondor: true
    hardware:
      gpus: [{model: a100}, {model: a100, readings: {utilization_percent: 90}}, {model: a100, count: 2}]
  spare:
    htcondor: true
    hardware:
      gpus: [{model: t4, count: 2}]
vars:
  gpufleet_roles: [startd_gpu]
  gpufleet_max_unavailable: 100%
  gpufleet_pool_host: cm
  gpufleet_selftest: false
  startd_gpu_health_period: 5
  startd_gpu_metrics_dir: /var/lib/prometheus/node-exporter
