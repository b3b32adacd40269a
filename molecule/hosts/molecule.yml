---
# Hosts as sites keep them: with a firewall, and with automatic updates.
scenario:
  test_sequence: [destroy, create, verify, destroy]
verifier:
  # Each file of tests has a node of its own, so they run side by side.
  options: {n: "2", dist: loadfile}
