---
argument_specs:
  main:
    short_description: Install Apptainer and Docker, and let their containers use GPUs
    description:
      - Installs the engines that are missing, never upgrades them, and makes sure that the startd advertises them.
      - Merges into Docker's C(daemon.json), and restarts Docker only on a node that is closed and idle.
    options:
      container_runtime_engines:
        description:
          - The runtimes to manage. One that is not listed is left as it is.
          - V(auto) is Apptainer where the node has it or can get it. Elsewhere the run says that it is left out.
        type: list
        elements: str
        choices: [auto, apptainer, docker]
        default: [auto]
      container_runtime_binds:
        description: Folders for every container of either runtime, as C(/folder), C(/from:/to) or C(/from:/to:ro).
        type: list
        elements: str
        default: []
      container_runtime_default_image:
        description: The Apptainer image for jobs that name none. By default they run on the host.
        type: str
      container_runtime_docker_settings:
        description: Merged into C(daemon.json). A change restarts Docker, once the node's jobs have ended.
        type: dict
        default: {}
      container_runtime_docker_shm_size:
        description:
          - The size of C(/dev/shm) in Docker jobs, such as V(8G), or a share of the job's memory, such as V(50%).
          - By default it is Docker's 64 MB, which is too little for PyTorch's data loaders and for NCCL.
        type: str
      container_runtime_docker_trust_local_images:
        description:
          - Whether any job may run an image that Docker already has. By default HTCondor 24.7 and later pull it first.
          - Turn it on for images that are in no registry. One user can then run the private images of another.
        type: bool
      container_runtime_apptainer_source:
        description:
          - Where Apptainer comes from if it is missing. V(distribution) is the node's own repositories.
          - V(upstream) is EPEL or the project's PPA. Debian has neither.
        type: str
        choices: [upstream, mirror, distribution]
        default: upstream
      container_runtime_apptainer_mirror_url:
        description: An apt repository with the component C(main), or a dnf repository.
        type: str
      container_runtime_apptainer_key_url:
        description: The repository's signing key, if it is not the PPA's.
        type: str
      container_runtime_apptainer_key_fingerprint:
        description: The fingerprint that the key must have. By default the one of upstream's key.
        type: str
      container_runtime_apptainer_package_url:
        description: A C(.deb) file to install instead of using a repository, such as one of Apptainer's releases.
        type: str
      container_runtime_apptainer_package_checksum:
        description: That file's checksum, as C(sha256:DIGEST).
        type: str
      container_runtime_docker_source:
        description:
          - Where Docker comes from if it is missing. V(distribution) is the node's own repositories.
          - V(upstream) is Docker's own repository.
        type: str
        choices: [upstream, mirror, distribution]
        default: upstream
      container_runtime_docker_mirror_url:
        description: The top of the mirror, which holds C(linux/) as Docker's does.
        type: str
      container_runtime_docker_key_url:
        description: The repository's signing key, if it is not C(linux/SYSTEM/gpg).
        type: str
      container_runtime_docker_key_fingerprint:
        description: The fingerprint that the key must have. By default the one of upstream's key.
        type: str
      container_runtime_toolkit_source:
        description:
          - Where the toolkit comes from if it is missing. V(distribution) is the node's own repositories.
          - The NVIDIA Container Toolkit is installed with Docker. With V(none) the collection writes the CDI spec.
        type: str
        choices: [upstream, mirror, distribution, none]
        default: upstream
      container_runtime_toolkit_mirror_url:
        description: The top of the mirror, which holds C(stable/) as NVIDIA's C(libnvidia-container/) does.
        type: str
      container_runtime_toolkit_key_url:
        description: The repository's signing key, if it is not C(gpgkey).
        type: str
      container_runtime_toolkit_key_fingerprint:
        description: The fingerprint that the key must have. By default the one of upstream's key.
        type: str
