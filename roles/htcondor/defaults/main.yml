---
# Described in meta/argument_specs.yml.
htcondor_source: upstream
htcondor_series: "25.0"
htcondor_enable_epel: true
htcondor_guard_updates: true
htcondor_open_firewall: true
