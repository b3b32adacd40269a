---
# Real jobs start, wait and give way as each scheduling policy says.
scenario:
  test_sequence: [destroy, create, verify, destroy]
verifier:
  # Each file of tests has a node of its own, so they run side by side.
  options: {n: "2", dist: loadfile}
