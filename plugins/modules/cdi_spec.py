#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cdi_spec
short_description: Internal. Describe the GPUs to Docker
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Writes C(/run/cdi/gpufleet.json) if it does not fit the driver and the GPUs, from C(nvidia-ctk) where that is
    installed. Running containers are not affected.
  - Has HTCondor's service write it again whenever it starts.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
attributes:
  diff_mode:
    description: Shows the spec and the drop-in for the service.
    support: full
"""

EXAMPLES = r"""
- name: Write the CDI spec
  gpufleet.htcondor.cdi_spec:
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._containers.containers import install_cdi
from ..module_utils._module import finish


def apply(module: AnsibleModule) -> dict[str, Any]:
    return install_cdi(module.check_mode)


def main() -> None:
    options: dict[str, Any] = {}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()
