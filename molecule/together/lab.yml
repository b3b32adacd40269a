---
# Their tests start in this order, so the longest come first.
include:
  - driver
  - containers
  - health
  - maintenance
  - mig
