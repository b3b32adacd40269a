#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_service
short_description: Internal. Take one GPU out of service, or return it
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Keeps new jobs off a GPU, with a reconfig of the startd. No running job is touched, and nothing is restarted.
  - The GPU stays out over reboots and runs of C(site). Reason and time show in the machine ad and the audit.
  - Never changes the site's own C(OFFLINE_MACHINE_RESOURCE_GPUs).
notes:
  - Needs root. A failure returns C(problems), each with a C(code), a C(message) and a C(remedy).
attributes:
  check_mode:
    description: Can say what it would change, without changing it.
    support: full
  diff_mode:
    description: Shows the change to HTCondor's configuration.
    support: full
options:
  gpu:
    description:
      - A UUID or its start, a PCI address, a serial number, an index as C(nvidia-smi) shows it now, or a device file.
        Letter case does not matter.
      - A card in MIG mode takes its slices with it. A slice's UUID names that slice alone.
      - A card that is lost or has left the bus is known by what the node remembers of it.
    type: str
    required: true
  state:
    description:
      - V(online) also returns a GPU that the health check took out, and refuses one that is still faulty or fails the
        self-test. It forgets a card that has left the node.
    type: str
    choices: [offline, online]
    required: true
  reason:
    description: With O(state=offline), one line that says why. Without it, a GPU that is already out keeps its reason.
    type: str
  burn_in:
    description: With O(state=online), the seconds of burn-in before the card serves. By default what C(site) last set.
    type: int
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Take a GPU out of service
  gpufleet.htcondor.gpu_service:
    gpu: "0000:1b:00.0"
    state: offline
    reason: "ticket 4711: fan rattles"
  become: true
"""

RETURN = r"""
gpu:
  description: The C(uuid), C(pci_address) and C(serial) of the GPU that was meant. Each may be null.
  returned: success
  type: dict
jobs:
  description: With O(state=offline), the claims that still hold it, with C(slot), C(job_id), C(owner) and C(gpus).
  returned: success
  type: list
  elements: dict
owed:
  description:
    - What C(site) has yet to do before the GPU takes jobs. One that was out when the startd started needs a restart.
  returned: success
  type: list
  elements: str
problems:
  description: Warnings, or the causes of a failure.
  returned: always
  type: list
  elements: dict
summary:
  description: The outcome in a few lines.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._health.offline_steps import bring_online, take_offline
from ..module_utils._module import finish


def set_service(module: AnsibleModule) -> dict[str, Any]:
    if module.params["state"] == "online":
        return bring_online(module.params["gpu"], module.check_mode, module.params["burn_in"])
    return take_offline(module.params["gpu"], module.params["reason"], module.check_mode)


def main() -> None:
    options = {
        "gpu": {"type": "str", "required": True},
        "state": {"type": "str", "choices": ["offline", "online"], "required": True},
        "reason": {"type": "str"},
        "burn_in": {"type": "int"},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), set_service)


if __name__ == "__main__":
    main()
