---
nodes:
  # No driver yet, NVSwitches, and a display card that no driver of ours supports.
  hgx:
    htcondor: true
    packaged_driver: true
    hardware:
      gpus: [{model: h100, count: 2}]
      other_devices: [nvswitch, gt710]
    vars:
      startd_gpu_exclude: ["0000:c1:00.0"]
  # An HGX B200 with no driver yet, in test_b200.py.
  b200:
    htcondor: true
    packaged_driver: true
    hardware:
      gpus: [{model: b200, count: 2}]
      other_devices: [nvlink_bridge, connectx7]
  # A driver that was installed by hand.
  drv:
    htcondor: true
    packaged_driver: "580.95.05"
    hardware:
      gpus: [{model: a100, count: 2}]
  # nouveau has the card.
  nouv:
    htcondor: true
    packaged_driver: true
    hardware:
      gpus: [{model: t4}]
      nouveau: true
  # No HTCondor: the role works alone.
  image:
    packaged_driver: true
    hardware:
      gpus: [{model: v100}]
    vars:
      gpufleet_roles: [nvidia_driver]
      nvidia_driver_version: 580.95.05
  # Poses as AlmaLinux in test_dnf.py.
  alma:
    htcondor: true
    packaged_driver: true
    hardware:
      gpus: [{model: a100}]
  # These two pose as Ubuntu in test_ubuntu.py.
  signed:
    htcondor: true
    packaged_driver: true
    hardware:
      gpus: [{model: a100}]
    vars:
      nvidia_driver_source: auto
      nvidia_driver_mirror_url: null
  built:
    htcondor: true
    packaged_driver: true
    hardware:
      gpus: [{model: a100}]
    vars:
      gpufleet_roles: [nvidia_driver]
      nvidia_driver_source: distribution
      nvidia_driver_mirror_url: null
vars:
  gpufleet_roles: [nvidia_driver, startd_gpu]
  gpufleet_max_unavailable: 100%
  nvidia_driver_source: mirror
  nvidia_driver_mirror_url: http://mirror.lab/nvidia
  nvidia_driver_key_fingerprint: "{{ lab_nvidia_key_fingerprint }}"
