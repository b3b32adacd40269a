# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plans one node: checks its variables, observes it, plans, renders, and has it say what that would cost."""

from __future__ import annotations

from typing import Any

from ..module_utils._protocol.observation import Observation
from ..module_utils._protocol.report import Report
from ..plugin_utils._components import templates
from ..plugin_utils._components.node_programs import program_sources
from ..plugin_utils._components.registry import COMPONENTS, in_order
from ..plugin_utils._data import decoder
from ..plugin_utils._rollout.standing import PASSED_OVER, Standing
from ..plugin_utils._rollout.terms import groups_of
from ..plugin_utils._run import wording
from ..plugin_utils._run.node_run import NodeRun
from ..plugin_utils._run.remote import Remote
from ..plugin_utils._run.tags import tagged_roles
from ..plugin_utils._run.task import NodeTask, conclusion
from ..plugin_utils._settings.task_files import task_parser, with_task_files
from ..plugin_utils._settings.variables import check_variables, resolver, unknown_name_warnings, variable_specs

_OPTIONS = {
    "goal": {"type": "str", "choices": ["site", "roles", "repair", "removal"], "default": "roles"},
    "roles": {"type": "list", "elements": "str", "default": []},
}
# All that is kept of a node that needs nothing, since a large fleet is mostly those.
_OF_A_QUIET_NODE = {"changed", "warnings", "ansible_facts", "standing", "result", "quiet"}

# The controller imports this file once, and each host's worker inherits what it has read by then.
variable_specs()
program_sources()
decoder(Observation)
decoder(Report)
for _component in COMPONENTS:
    templates.compile_all(_component.name)


class ActionModule(NodeTask):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        result = self.take(NodeRun(), task_vars or {})
        if result.get("quiet"):
            return {key: value for key, value in result.items() if key in _OF_A_QUIET_NODE}
        return result if result.get("unreachable") else {"quiet": False, "preview": [], **result}

    def act(self, run: NodeRun, remote: Remote) -> dict[str, Any]:
        _validation, given = self.validate_argument_spec(_OPTIONS)
        variables = self.variables
        if given["goal"] == "site" and self._tagged(in_order(None)) is None:
            run.standing = Standing(outcome=PASSED_OVER)
            return {"quiet": True, "result": None}
        run.settings = check_variables(list(variables), resolver(variables, self._templar))
        run.settings = with_task_files(run.settings, variables["playbook_dir"], task_parser(self))
        run.settings["gpufleet_repair"] |= given["goal"] == "repair"
        run.standing = Standing.for_settings(run.settings, variables["inventory_hostname"])
        remote.result["warnings"] += unknown_name_warnings(variables)

        if given["goal"] == "removal":
            run.plan_removal(remote)
        else:
            is_site = given["goal"] == "site"
            run.roles = (self._tagged(in_order(run.settings["gpufleet_roles"])) or []) if is_site else given["roles"]
            run.gpus_only = given["goal"] != "roles" or "startd_gpu" in run.roles
            run.plan(remote, self.secret)
        if run.standing.terms.budget_by and not run.course.pass_over:
            groups_of([variables["inventory_hostname"]], run.standing.terms.budget_by, variables["hostvars"])
        run.decide(remote)

        remote.result["changed"] |= remote.check_mode and bool(run.course.steps)
        if not run.next and wording.is_quiet(run.course, run.report, run.standing) and not remote.result["changed"]:
            run.leave_progress(remote, None)
            return {"quiet": True, **conclusion(run, None, remote.check_mode, quiet=True)}
        return {"preview": wording.describe_plan(run.course, run.report, run.rewrites_files)}

    def _tagged(self, roles: list[str]) -> list[str] | None:
        wanted, skipped = (self.variables.get(f"ansible_{kind}_tags", ()) for kind in ("run", "skip"))
        return tagged_roles(roles, wanted or ["all"], skipped, self._task.tags)
