"""Ends a module's task with its result, or with the cause and remedy of its failure."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._system import disk
from ._system.errors import Failure

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule


def finish(module: AnsibleModule, work: Callable[[AnsibleModule], dict[str, Any]]) -> None:
    try:
        with disk.as_failure():
            result = work(module)
    except Failure as failure:
        _fail(module, failure)
    else:
        module.exit_json(**result)


def _fail(module: AnsibleModule, failure: Failure) -> None:
    module.fail_json(msg=str(failure), problems=[dataclasses.asdict(problem) for problem in failure.problems])
