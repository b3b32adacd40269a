---
argument_specs:
  main:
    short_description: Install the right NVIDIA driver, prove it before a reboot, and undo it if it fails
    description:
      - With no settings, keeps a working driver, and otherwise picks a branch and modules from the cards' PCI ids.
      - Downloads while jobs run, changes files only on an idle node, and holds the driver's packages.
    options:
      nvidia_driver_version:
        description:
          - A branch such as V(580), or a whole version such as V(580.95.05). A node that is on the branch stays at its
            version. Quote a version with one dot, since YAML drops the last zero of V(565.50).
        type: str
      nvidia_driver_minimum_version:
        description:
          - The lowest version that a node may have, one for each branch, as a list or as text with commas. A node below
            it gets the newest version of its branch, and the others are left alone. Quote a version with one dot.
        type: raw
        default: []
      nvidia_driver_modules:
        description: The flavour of the kernel modules. V(auto) keeps the installed one, or picks by the cards.
        type: str
        choices: [auto, open, proprietary]
        default: auto
      nvidia_driver_build:
        description:
          - Whether DKMS builds the kernel modules on the node, or they come prebuilt and signed from the distribution.
            With prebuilt modules the kernel is held too.
          - V(auto) keeps the installed kind. A node with no driver gets DKMS, unless Secure Boot would refuse its
            modules and the distribution has prebuilt ones.
        type: str
        choices: [auto, dkms, prebuilt]
        default: auto
      nvidia_driver_source:
        description:
          - Where packages come from. V(auto) keeps to the source of the installed driver. Otherwise it is NVIDIA's
            repository, or the distribution if only that has a branch for the cards.
        type: str
        choices: [auto, nvidia, distribution, mirror]
        default: auto
      nvidia_driver_mirror_url:
        description: With the source V(mirror), the top of a copy of NVIDIA's repository, above C(debian13/x86_64).
        type: str
      nvidia_driver_key_url:
        description: The signing key of a mirror that is not signed by NVIDIA.
        type: str
      nvidia_driver_key_fingerprint:
        description: The fingerprint that the repository's key must have. By default NVIDIA's, where that is known.
        type: str
      nvidia_driver_parameters:
        description: Parameters of the kernel module, such as C(NVreg_RestrictProfilingToAdminUsers). A change reloads it.
        type: dict
        default: {}
      nvidia_driver_persistence:
        description: Whether to start the persistence daemon before HTCondor, and turn persistence mode on. V(false) leaves both to the package.
        type: bool
        default: true
      nvidia_driver_services:
        description: Services that keep the driver open. Those that run are stopped for a reload and started again.
        type: list
        elements: str
        default: [nvidia-dcgm, dcgm-exporter, nvidia-dcgm-exporter]
      nvidia_driver_boot_timeout:
        description: How long HTCondor waits at boot for the module, its device files and the fabric, in seconds or like V(5m).
        type: raw
        default: 180
      nvidia_driver_require_way_back:
        description: Whether to refuse a change of driver if the packages of the present one can no longer be had.
        type: bool
        default: true
