---
# Their tests start in this order, so the longest come first.
include:
  - containers
  - mistakes
  - upgrade_collection
  - main_job
  - remove
  - policies
  - health
  - maintenance
  - hosts
  - intervals
