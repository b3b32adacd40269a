#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: docker_daemon
short_description: Internal. Enable CDI in Docker, keeping the site's settings
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Merges settings into C(/etc/docker/daemon.json), once Docker has validated the result, and has Docker load them.
  - If Docker does not start with the new file, the previous one is put back.
  - With O(run), a rollback of that run's change puts it back too.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.run
attributes:
  diff_mode:
    description: Shows C(daemon.json).
    support: full
options:
  settings:
    description: Merged into the file, beside C(features.cdi). Mappings merge; other values replace.
    type: dict
    default: {}
  restart:
    description:
      - Whether a running daemon may be restarted, which ends its containers. Otherwise it and its file are left alone.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Configure and start a Docker that is not running
  gpufleet.htcondor.docker_daemon:
    settings:
      data-root: /scratch/docker
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._containers.docker_daemon import converge
from ..module_utils._maintenance import idle_work
from ..module_utils._module import finish


def apply(module: AnsibleModule) -> dict[str, Any]:
    if module.check_mode:
        return converge(module.params["settings"], module.params["restart"], check_mode=True)
    with idle_work.permit(module.params["run"]) as permitted:
        may_restart = module.params["restart"] and permitted
        undoable = may_restart and module.params["run"] is not None
        return converge(module.params["settings"], may_restart, check_mode=False, undoable=undoable)


def main() -> None:
    options = {"settings": {"type": "dict", "default": {}}, "restart": {"type": "bool", "default": False}}
    finish(AnsibleModule(argument_spec={**options, **idle_work.RUN_OPTION}, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()
