---
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    # AWX 24 does not read the fact cache of 2.19, which also takes some of a survey's text for numbers.
    package_pip: ansible-core>=2.18,<2.19
  ansible_runner:
    package_pip: ansible-runner
  galaxy: collections/requirements.yml
  system:
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]
additional_build_steps:
  prepend_galaxy:
    - RUN $PKGMGR install -y git-core
