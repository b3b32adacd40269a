#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: pool_credential
short_description: Internal. Give a node its IDTOKEN or pool password
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Tries a new credential against the collector first, and installs nothing if the collector refuses it.
  - Writes files of its own, readable by root alone, and leaves the site's tokens and passwords as they are.
  - With a pool password the node also issues itself a token.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
attributes:
  diff_mode:
    description: Names the files that it changes, never their content.
    support: full
options:
  central_manager:
    description: The collector's host, with or without a port.
    type: str
    required: true
  trust_domain:
    description: The pool's C(TRUST_DOMAIN).
    type: str
    required: true
  token:
    description: An IDTOKEN. Give this or O(password).
    type: str
  password:
    description: The pool password.
    type: str
"""

EXAMPLES = r"""
- name: Install the token
  gpufleet.htcondor.pool_credential:
    central_manager: cm.example.org
    trust_domain: cm.example.org
    token: "{{ vault_pool_token }}"
"""

RETURN = r"""
files:
  description: The paths that were written, or in check mode would be.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._installation.credentials import Pool, install_credentials, pending_credentials
from ..module_utils._maintenance.staging import site_config
from ..module_utils._module import finish


def install(module: AnsibleModule) -> dict[str, Any]:
    options = module.params
    pool = Pool(options["central_manager"], options["trust_domain"])
    pending = pending_credentials(site_config(), pool, options["token"], options["password"])
    if not module.check_mode:
        install_credentials(pending)
    diff = [{"prepared": f"{path}: new content, not shown"} for path in pending]
    return {"changed": bool(pending), "files": [str(path) for path in pending], "diff": diff}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "central_manager": {"type": "str", "required": True},
            "trust_domain": {"type": "str", "required": True},
            "token": {"type": "str", "no_log": True},
            "password": {"type": "str", "no_log": True},
        },
        mutually_exclusive=[("token", "password")],
        required_one_of=[("token", "password")],
        supports_check_mode=True,
    )
    finish(module, install)


if __name__ == "__main__":
    main()
