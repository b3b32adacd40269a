# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that the modules behind the roles share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - The collection's roles call this module. Playbooks should use the roles, which take the steps in a safe order.
  - Needs root. A failure returns C(problems), each with a C(code), a C(message) and a C(remedy).
attributes:
  check_mode:
    description: Can say what it would change, without changing it.
    support: full
"""

    RUN = r"""
options:
  run:
    description:
      - The node's time at which the calling run first saw it. The task does nothing if a later run has acted on the
        node, and a step that would disturb jobs does nothing unless the node is closed and idle.
    type: float
"""

    DECLARATION = r"""
options:
  declaration:
    description: What this run asks of the node.
    type: dict
    default: {}
    suboptions:
      files:
        description:
          - The text of the collection's files in C(/etc/condor/gpufleet), such as C(startd.conf), by name.
          - A file that is left out or null stays as it is. Null also withdraws a change that the node is closed for.
        type: dict
        default: {}
      attributes:
        description: Values that the machine ad must show once the files are in effect.
        type: dict
        default: {}
      idle_steps:
        description:
          - For each role of the run, a list of what it has yet to do on an idle node.
          - A step has an C(id), which is compared, and a C(text), which is only shown. A plain string serves as both.
        type: dict
        default: {}
      declared:
        description: A fingerprint of the variables behind the rest. A change that failed is not tried again under it.
        type: str
      formerly_declared:
        description: The same fingerprint as release 0.2.0 worked it out.
        type: str
      accept:
        description: The problem codes whose refusal the administrator overrides.
        type: list
        elements: str
        default: []
      selftest:
        description: How M(gpufleet.htcondor.gpu_selftest)'s test is run before a closed node reopens.
        type: dict
        default: {}
        suboptions:
          enabled:
            description: With V(false), the node reopens on its advertised GPU ids alone.
            type: bool
            default: true
          user:
            description: The unprivileged user that runs it.
            type: str
            default: nobody
          timeout:
            description: Seconds that one GPU gets in one runtime.
            type: int
            default: 60
attributes:
  diff_mode:
    description: Shows the files that it changes.
    support: full
"""
