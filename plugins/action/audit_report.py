# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes the audit's report on the controller."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._system.errors import Failure
from ..plugin_utils._audit.fleet import add_up
from ..plugin_utils._audit.report import node_from_result, write_report
from ..plugin_utils._audit.summary import headline, summarise


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _validation, arguments = self.validate_argument_spec(
            {"registered": {"type": "str", "required": True}, "dest": {"type": "path", "required": True}}
        )
        variables = task_vars or {}
        # Raw, since text from nodes is never a template.
        nodes = (
            node_from_result(str(host), variables["hostvars"].raw_get(host).get(arguments["registered"]))
            for host in variables["ansible_play_hosts_all"]
        )
        audit = add_up(nodes, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
        try:
            files = write_report(audit, Path(arguments["dest"]).absolute())
        except Failure as failure:
            return {"failed": True, "msg": str(failure), "summary": summarise(audit)}
        summary = [*summarise(audit), f"Causes and remedies: {files['html']}"]
        about = {"headline": headline(audit), "generated_at": audit.generated_at}
        return {"changed": False, "summary": summary, "totals": audit.totals, "files": files, **about}
