"""Looks at the node and works out what a declaration would cost there. Changes nothing."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from .._condor import attributes, guard
from .._condor.fencing import fencing_problems
from .._condor.startd import Startd, collector_problem, running_startd
from .._gpu.survey import survey
from .._health import health_gate, strangers
from .._installation import firewall
from .._policy_trial import admission
from .._protocol.declaration import Declaration
from .._protocol.report import RECONFIG, RESTART, Change, Report
from .._protocol.step import Step
from .._selftest import selftest, selftest_record
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import digest
from .._system.polling import poll
from . import config_copies, config_files, cordon, cost, owed_restarts, policy_dates, state, status
from .membership import changes_membership
from .state import Rejection
from .target import Target, build_target
from .transitions import Phase, phase

PROBE_SECONDS = 60
_GATE_SECONDS = 20


@dataclass(frozen=True)
class Wishes:
    """How a run wants to be assessed. `rehearse` is off while the run has yet to repair what discovery needs."""

    restart: bool = False
    retry: bool = False
    rehearse: bool = True
    # Off while new lines of startd_gpu_config wait for their canary.
    raw_lines: bool = True


@dataclass(frozen=True)
class _StepChange(Change):
    step_id: str


def _change_for(step: Step) -> Change:
    return _StepChange(RESTART, step.text, step.id)


@dataclass(frozen=True)
class Assessment:
    declaration: Declaration
    target: Target
    startd: Startd | None
    state: state.State
    changes: list[Change]
    # What the rehearsal of discovery gave.
    inventory: guard.Inventory | None = None

    @property
    def cost(self) -> str:
        return cost.total(self.changes)

    @property
    def changes_apart(self) -> list[Change]:
        """Those that the declared files need not wait for."""
        if self.state.closure and self.state.closure.work_begun:
            return []
        steps = [step for step in self.declaration.all_idle_steps if not step.holds_files]
        return self.changes_for(*steps, owed_restarts.REQUESTED)

    def changes_for(self, *steps: Step) -> list[Change]:
        """Those of the steps that are among the changes."""
        ids = {step.id for step in steps}
        return [change for change in self.changes if isinstance(change, _StepChange) and change.step_id in ids]

    @property
    def cost_of_files(self) -> str:
        return cost.total([change for change in self.changes if change not in self.changes_apart])

    @property
    def closed(self) -> bool:
        return cordon.is_closed(self.state, self.startd)

    @property
    def foreign_changes(self) -> list[str]:
        """The files and roles that the node is closed for, and that this run does not declare."""
        waiting = self.state.closure.waiting_for if self.state.closure else []
        return [name for name in waiting if not self.declaration.covers(name)]

    @property
    def serves_gpus(self) -> bool:
        """Work on the idle node may have stopped the startd that did."""
        if self.state.closure and self.state.closure.idle_work and self.state.closure.served:
            return True
        return bool(cost.advertised_gpus(self.startd, self.target) & set(self.target.hardware.usable_ids()))

    @property
    def has_working_gpu(self) -> bool:
        failing = {
            result.gpu for result in selftest_record.still_valid(self.target.hardware) if selftest.failures([result])
        }
        return self.serves_gpus and not (failing and failing >= self.target.expected_gpus)

    @property
    def has_raw_lines(self) -> bool:
        installed = config_files.read_installed([config_files.EXTRA])
        return config_files.raw_lines_id(installed) == config_files.raw_lines_id(self.target.files)

    @property
    def owes_raw_lines(self) -> bool:
        """With a restart they are tried on that change's canary."""
        return not self.has_raw_lines and self.cost_of_files == RECONFIG

    @property
    def change(self) -> str:
        """The same on every node that is to get the same driver, slots and pool."""
        closure = self.state.closure
        # The steps that are done no longer show.
        if closure and closure.idle_work and closure.declared == self.declaration.declared:
            return closure.change
        steps = sorted(step.id for step in self.declaration.all_idle_steps)
        return digest([steps, self.target.config.startup_fingerprint(), self.target.files.get(config_files.POOL)])

    @property
    def is_undoing(self) -> bool:
        return phase(self.state) is Phase.UNDOING

    @property
    def repeats_failure(self) -> bool:
        """Whether this run asks for the very change that was rolled back."""
        rejection = self.state.rejection
        if not rejection or not self._declares(rejection):
            return False
        same_variables = rejection.declared in (None, self.declaration.declared, self.declaration.formerly_declared)
        return same_variables and rejection.target in ("", self.target.fingerprint)

    def start_problem(self, wait: float = 0) -> Problem | None:
        """Why START keeps jobs from the GPUs now, unless the administrator means it to."""
        if self.startd is None or admission.NO_JOB in self.declaration.accept:
            return None
        return admission.lasting_refusal(self.target.config, wait)

    def shut_out(self, wait: float = 0) -> Problem | None:
        """The same, if it is more than a doubt."""
        problem = self.start_problem(wait)
        return problem if problem and problem.code == admission.NO_JOB else None

    def may_forget_failure(self, retry: bool) -> bool:
        rejection = self.state.rejection
        if not rejection or self.is_undoing:
            return False
        return retry or (self._declares(rejection) and not self.repeats_failure)

    def _declares(self, rejection: Rejection) -> bool:
        return all(map(self.declaration.covers, rejection.concerns))

    def report(self, *problems: Problem) -> Report:
        now = status.describe(self.state, self.startd)
        return Report(
            cost=self.cost,
            changes=[Change(change.cost, change.what) for change in self.changes],
            foreign_changes=[
                Change(RESTART, f"finish or withdraw an earlier change to {name}, by running its role")
                for name in self.foreign_changes
            ],
            closed=self.closed,
            change=self.change,
            undoing=self.is_undoing,
            drain_reason=now.drain_reason,
            jobs=now.jobs,
            status=now,
            advertised=sorted(cost.advertised_gpus(self.startd, self.target)),
            expected=sorted(self.target.expected_gpus),
            problems=list(problems),
            fit=self.has_working_gpu and all(problem.code != admission.NO_JOB for problem in problems),
            raw_lines=config_files.raw_lines_id(self.target.files),
            has_raw_lines=self.has_raw_lines,
            owes_raw_lines=self.owes_raw_lines,
        )


def assess(declaration: Declaration, wishes: Wishes) -> Assessment:
    """Raises Failure for a change that must not be started."""
    remembered = state.load()
    with cordon.saying_if_closed(remembered.closure):
        target = build_target(declaration, survey(PROBE_SECONDS))
        startd = running_startd(target.config)
        changes = [_change_for(step) for step in declaration.all_idle_steps]
        changes += cost.owed_changes(target, startd, remembered)
        if startd and changes_membership(target):
            changes.append(Change(RESTART, "change the pool or its security"))
        if startd and remembered.cordon and not cordon.holds(startd):
            changes.append(Change(RECONFIG, "restore the administrator's cordon"))
        if startd and target.files and (config_copies.damaged() or paths.UNLOADED.exists()):
            changes.append(Change(RECONFIG, "restore the collection's own files"))
        if startd and policy_dates.has_future_date():
            changes.append(Change(RECONFIG, "reset the time from which the policies apply, since the clock was ahead"))
        if wishes.restart or remembered.restart_requested:
            changes.append(_change_for(owed_restarts.REQUESTED))
        elif remembered.closure and remembered.closure.owed_restart:
            changes.append(_change_for(owed_restarts.by_id(remembered.closure.owed_restart)))
        assessment = Assessment(declaration, target, startd, remembered, changes)
        if wishes.rehearse and not assessment.is_undoing:
            assessment = _rehearse_discovery(assessment)
        _refuse_known_failures(assessment, wishes)
    return assessment


def standing_problems(assessment: Assessment, collector_wait: float = 0) -> list[Problem]:
    """What is wrong with the node but is not this change's fault."""
    target, startd = assessment.target, assessment.startd
    problems = [] if target.guard and target.guard.disabled else list(target.offered.problems)
    tested = selftest_record.still_valid(target.hardware)
    problems += selftest.failures(result for result in tested if result.gpu in target.expected_gpus)
    problems += strangers.problems(target.hardware, target.expected_gpus)
    problems += startd.slot_problems if startd else []
    problems += firewall.problems(target.config)
    problems += filter(None, [assessment.start_problem(min(collector_wait, _GATE_SECONDS))])
    if startd is None or assessment.cost == RESTART:
        return problems
    if startd.machine.get(attributes.DISCOVERY) == guard.FALLBACK:
        problems.append(
            Problem(
                "discovery_fallback",
                f"condor_gpu_discovery fails, so the GPUs are advertised from the driver's own list: "
                f"{startd.machine.get(attributes.DISCOVERY_PROBLEM)}",
                f"{startd.machine.get(attributes.DISCOVERY_REMEDY)} Then run the site playbook again.",
            )
        )
    difference = cost.describe_difference(cost.advertised_gpus(startd, target), target.expected_gpus)
    if difference and not target.guard:
        problems.append(Problem("gpus_differ", f"The machine ad {difference}.", "Apply the startd_gpu role."))
    problems += fencing_problems(startd)
    problems += health_gate.shut_problems(target.config, startd, max(collector_wait, _GATE_SECONDS))
    unlisted = poll(
        lambda: collector_problem(target.config, startd),
        lambda problem: not problem or problem.code != "not_in_collector",
        collector_wait,
    )
    return problems + ([unlisted] if unlisted else [])


def _rehearse_discovery(assessment: Assessment) -> Assessment:
    """Takes the inventory as a restarted startd would, if it is to restart or came up without discovery."""
    options, startd = assessment.target.guard, assessment.startd
    last_time = startd.machine.get(attributes.DISCOVERY) if startd else None
    if not options or (assessment.cost != RESTART and last_time not in (guard.FALLBACK, guard.FAILED)):
        return assessment
    inventory = guard.take_inventory(options, assessment.target.hardware)
    assessment = dataclasses.replace(assessment, inventory=inventory)
    if inventory.problem and inventory.state in (guard.FAILED, guard.UNVERIFIED):
        raise Failure(inventory.problem)
    if inventory.problem and inventory.state == guard.FALLBACK:
        if assessment.cost == RESTART and assessment.serves_gpus:
            raise Failure(
                inventory.problem,
                Problem(
                    "restart_withheld",
                    "The startd was not restarted. GPU discovery fails now, so it would lose the GPUs that it offers.",
                    "Mend the problem that is named with this one, and run the playbook again.",
                ),
            )
        return assessment
    if assessment.cost == RESTART:
        return assessment
    recovered = _change_for(owed_restarts.REDISCOVER)
    return dataclasses.replace(assessment, changes=[*assessment.changes, recovered])


def _refuse_known_failures(assessment: Assessment, wishes: Wishes) -> None:
    rejection = assessment.state.rejection
    if not rejection or wishes.retry or assessment.is_undoing:
        return
    # A reconfig is rejected for its files alone.
    if assessment.cost != RESTART and not (rejection.target and config_files.pending_changes(assessment.target.files)):
        return
    # Where the node takes no jobs anyway, another try of mere configuration costs nothing.
    at_stake = not rejection.target or (assessment.startd and not assessment.closed)
    if at_stake and assessment.repeats_failure:
        raise Failure(
            Problem(
                "change_rejected",
                f"The same change was rolled back before, so it is not tried again: {rejection.reason}",
                "Change the variables or the configuration, or run once with maintenance_retry=true.",
            )
        )
