---
# Their tests start in this order, so the longest come first.
include:
  - driver
  - containers
  - install
  - remove
  - policies
  - health
  - maintenance
  - mig
  - awx
