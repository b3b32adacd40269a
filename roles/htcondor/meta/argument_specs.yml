---
argument_specs:
  main:
    short_description: Install HTCondor and join the node to a pool
    description:
      - Installs HTCondor where it is missing, and changes its version only if O(htcondor_package_version) asks for that.
      - Without O(htcondor_central_manager) it leaves membership and security alone.
    options:
      htcondor_source:
        description:
          - Where the package comes from. V(upstream) is HTCondor's own repository, V(mirror) a copy of it, and
            V(distribution) whatever repositories the node already has.
        type: str
        choices: [upstream, mirror, distribution]
        default: upstream
      htcondor_series:
        description: The release series for V(upstream) and V(mirror), such as V(24.0), V(25.0) or V(25.x).
        type: str
        default: "25.0"
      htcondor_package_version:
        description:
          - The version to have, such as V(25.0.3), or V("25.0") in quotes for any of that line. It goes before
            O(htcondor_series). The package is then held, and a node with another version is changed once it is idle.
        type: str
      htcondor_mirror_url:
        description: The top of the mirror, which holds C(keys/), C(debian/) and so on as upstream's C(repo/) does.
        type: str
      htcondor_key_url:
        description: The repository's signing key, if it is not C(keys/HTCondor-SERIES-Key) in the repository.
        type: str
      htcondor_key_checksum:
        description: Pins the signing key, as C(sha256:DIGEST). Set it for a mirror that is not served over HTTPS.
        type: str
      htcondor_enable_epel:
        description: On Enterprise Linux, install EPEL and use CRB, which hold HTCondor's dependencies.
        type: bool
        default: true
      htcondor_guard_updates:
        description:
          - Keep automatic updates and needrestart from restarting HTCondor, and Docker if jobs use it. Their packages are held.
        type: bool
        default: true
      htcondor_open_firewall:
        description: With O(htcondor_central_manager), open HTCondor's port where firewalld or ufw is on.
        type: bool
        default: true
      htcondor_central_manager:
        description: The pool to join, as C(HOST) or C(HOST:PORT). Separate redundant central managers by commas.
        type: str
      htcondor_token:
        description: An IDTOKEN that may advertise a startd and a master. Keep it in a vault.
        type: str
        no_log: true
      htcondor_pool_password:
        description:
          - The pool password, instead of a token. Root on the node can then issue any token for the pool, so prefer
            O(htcondor_token).
        type: str
        no_log: true
      htcondor_trust_domain:
        description: The central manager's C(TRUST_DOMAIN), if it is not the first name in O(htcondor_central_manager).
        type: str
