---
# What the lab takes from Debian. A change here rebuilds the cache at the next start.

# The suite that carries each release of HTCondor. Nodes get the first unless they ask for another.
releases:
  "25": forky
  "23": trixie
# Every node says that it is this Debian, and the job image and the real driver come from it.
stable: {suite: trixie, version: "13"}
testing: forky

# Root file systems that nodes boot from. Each also holds the packages of `bare`.
images:
  bare: [ca-certificates, dbus, iproute2, login, mount, openssh-client, openssh-server, passwd, procps, python3, python3-apt,
         sudo, systemd-sysv]
  htcondor: [condor, dkms, gcc]
  containers: [condor, docker.io, docker-cli, apptainer]

# The image that container jobs run in. These are only unpacked.
job_image: [base-files, bash, coreutils, dash, libc-bin, python3]

# Debian has no Apptainer, so the lab wraps this release of conda-forge's build in a package.
apptainer: "1.4.5"

# What roles can install besides. Dependencies come along; recommended packages do not.
mirror:
  - condor
  - createrepo-c
  - dnf
  - dnf-plugins-core
  - firewalld
  - gpg
  - gpg-agent
  - iptables
  - needrestart
  - nftables
  - prometheus
  - prometheus-node-exporter
  - promtool
  - python3-debian
  - python3-pip
  - rpm
  - ufw
  - unattended-upgrades

# Downloaded only for nodes with `debian_kernel`, beside the suite's own kernel.
real_driver:
  older_kernel: bookworm
  packages:  # each list is resolved alone
    - [nvidia-kernel-dkms, libcuda1, libnvidia-ml1, nvidia-smi, nvidia-modprobe, nvidia-persistenced]
    - [nvidia-open-kernel-dkms]
    - [gcc-12]  # the older kernel's compiler

# The series that the stand-in for HTCondor's repository pretends to carry.
htcondor_series: ["25.0"]

wheels:
  nvidia-ml-py: 13.580.82
