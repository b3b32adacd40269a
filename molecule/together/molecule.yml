---
# The scenarios that lab.yml includes share one pool, and their tests run side by side.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
verifier:
  directory: ..
  options: {included-by: lab.yml, n: "4", dist: loadgroup, no-loadscope-reorder: true}
