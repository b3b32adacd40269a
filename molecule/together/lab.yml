---
# Their tests start in this order, so the longest come first.
include:
  - driver
  - containers
  - remove
  - policies
  - health
  - maintenance
  - mig
  - awx
