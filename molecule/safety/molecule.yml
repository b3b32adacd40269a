---
# Canaries, cordons, lost files and adoption: what keeps a mistake from spreading.
scenario:
  test_sequence: [destroy, create, verify, destroy]
verifier:
  # Each file of tests has nodes of its own, so they run side by side.
  options: {n: "2", dist: loadfile}
