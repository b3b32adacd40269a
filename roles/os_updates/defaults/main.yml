---
# Described in meta/argument_specs.yml.
os_updates_scope: all
os_updates_exclude: []
