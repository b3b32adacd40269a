# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stores on the controller the archive that the module has collected."""

from __future__ import annotations

import base64
import re
import time
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._system.errors import Problem
from ..module_utils._system.files import write_atomically


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        result = dict(self._execute_module(task_vars=task_vars))
        self._remove_tmp_path(self._connection._shell.tmpdir)
        archive, name = result.pop("archive", None), result.pop("name", None)
        if not archive or self._task.check_mode:
            return result
        # The node must not choose the folder.
        name = re.sub(r"[^\w-]", "_", f"{name}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}")
        path = Path(self._task.args["dest"]).expanduser().absolute() / f"{name}.tar.gz"
        try:
            write_atomically(path, base64.b64decode(archive), 0o600)
        except OSError as error:
            remedy = "Set gpufleet_report_dir to a folder that you can write to on the controller."
            problem = Problem("report_unwritable", f"The archive cannot be written: {error}.", remedy)
            return {"failed": True, "msg": str(problem)}
        return {**result, "path": str(path), "summary": [*result["summary"], f"The archive is {path}."]}
