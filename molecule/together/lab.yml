---
# Their tests start in this order, so the longest come first.
include:
  - driver
  - containers
  - mistakes
  - upgrade_collection
  - install
  - main_job
  - remove
  - policies
  - watching
  - repair
  - health
  - maintenance
  - hosts
  - intervals
