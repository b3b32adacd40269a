---
# Busy nodes get OS updates, a driver, a step of the site's and a reboot, while their controller keeps dying.
scenario:
  test_sequence: [destroy, create, verify, destroy]
verifier:
  # Each file of tests has nodes of its own, so they run side by side.
  options: {n: "2", dist: loadfile}
