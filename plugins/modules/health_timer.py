#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: health_timer
short_description: Internal. Run the GPU health check from a systemd timer
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Installs, enables and starts the timer, or removes it. This disturbs no job and needs no C(daemon-reload).
  - The node programs must be there, from M(gpufleet.htcondor.node_support).
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
attributes:
  diff_mode:
    description: Shows whether the timer is installed, and its period.
    support: full
options:
  period:
    description: Seconds between checks, from 5 to 600. Without it the timer is removed.
    type: int
"""

EXAMPLES = r"""
- name: Check the GPUs every minute
  gpufleet.htcondor.health_timer:
    period: 60
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._health.health_timer import set_timer
from ..module_utils._module import finish


def install(module: AnsibleModule) -> dict[str, Any]:
    return set_timer(module.params["period"], module.check_mode)


def main() -> None:
    finish(AnsibleModule(argument_spec={"period": {"type": "int"}}, supports_check_mode=True), install)


if __name__ == "__main__":
    main()
