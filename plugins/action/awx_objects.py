# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Loads templates into AWX, from the controller."""

from __future__ import annotations

import os
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._system.errors import Failure
from ..plugin_utils._awx.api import Api
from ..plugin_utils._awx.declaration import declare
from ..plugin_utils._awx.loading import Loader
from ..plugin_utils._data import plain

_ENTRIES = {"type": "list", "elements": "dict", "default": []}
_OPTIONS = {
    "organization": {"type": "str", "required": True},
    "credential_types": _ENTRIES,
    "job_template_defaults": {"type": "dict", "default": {}},
    "job_templates": _ENTRIES,
    "workflows": _ENTRIES,
}


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _validation, given = self.validate_argument_spec(_OPTIONS)
        try:
            declaration = declare(plain(given))
            loader = Loader(Api(os.environ), self._task.check_mode)
        except Failure as failure:
            return {"failed": True, "msg": str(failure)}
        result: dict[str, Any] = {}
        try:
            loader.load(declaration)
        except Failure as failure:
            result = {"failed": True, "msg": str(failure)}
        if self._task.diff:
            result["diff"] = {"before": loader.before, "after": loader.after}
        return {**result, "changed": bool(loader.changes), "changes": loader.changes}
