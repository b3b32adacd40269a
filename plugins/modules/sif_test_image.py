#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sif_test_image
short_description: Internal. Let the startd test whether SIF images run
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Builds C(exit_37.sif) from HTCondor's test sandbox where the package lacks it. Without it the startd never
    advertises C(HasSIF).
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
attributes:
  diff_mode:
    description: Shows the image's path.
    support: full
options:
  apptainer:
    description: The program that builds it.
    type: str
    default: apptainer
"""

EXAMPLES = r"""
- name: Build the test image
  gpufleet.htcondor.sif_test_image:
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._containers.sif_test import build
from ..module_utils._module import finish


def apply(module: AnsibleModule) -> dict[str, Any]:
    return build(module.params["apptainer"], module.check_mode)


def main() -> None:
    options = {"apptainer": {"type": "str", "default": "apptainer"}}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()
