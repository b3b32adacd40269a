# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hands the node programs' source to the module of the same name."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._components.node_programs import program_sources


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = {**self._task.args, "sources": program_sources()}
        result: dict[str, Any] = self._execute_module(module_args=arguments, task_vars=task_vars)
        # It would repeat all of the source.
        result.pop("invocation", None)
        self._remove_tmp_path(self._connection._shell.tmpdir)
        return result
