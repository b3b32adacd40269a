---
# The names and the PCI address are those that the guides use.
nodes:
  gpu01:
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}]
  gpu02: &bare
    packaged_driver: true
    hardware:
      gpus: [{model: a100}, {model: a100, pci_address: "0000:1b:00.0"}]
  gpu07: *bare
