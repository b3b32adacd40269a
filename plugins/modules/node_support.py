#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_support
short_description: Internal. Install the discovery guard and what it needs
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Installs the collection's node programs, the links through which a service finds C(libcuda.so), and C(pynvml),
    under C(/usr/libexec/gpufleet) and C(/usr/local/lib/gpufleet). None of this disturbs a job.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
attributes:
  diff_mode:
    description: Shows the links and the programs' fingerprint.
    support: full
options:
  pynvml:
    description: Install C(nvidia-ml-py) with pip if the node's Python cannot import it.
    type: bool
    default: false
  index_url:
    description: The package index for O(pynvml). By default pip's own settings apply.
    type: str
  sources:
    description: The programs' source by file name. The action plugin supplies it.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Install the discovery guard
  gpufleet.htcondor.node_support:
    pynvml: true
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import finish
from ..module_utils._support.support import install_support


def install(module: AnsibleModule) -> dict[str, Any]:
    options = module.params
    return install_support(options["sources"], options["pynvml"], options["index_url"], module.check_mode)


def main() -> None:
    options = {
        "pynvml": {"type": "bool", "default": False},
        "index_url": {"type": "str"},
        "sources": {"type": "dict", "default": {}},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), install)


if __name__ == "__main__":
    main()
