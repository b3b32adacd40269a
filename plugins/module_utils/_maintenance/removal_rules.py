"""Why the collection must not be taken off a node yet, and what the site should know if it is. Touches nothing."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._condor import inventory_source
from .._condor.classad import split_list
from .._condor.config import Config
from .._condor.gpu_ids import OFFLINE_KNOB, abbreviates, offline_ids
from .._condor.policy import role_problem
from .._condor.startd import Startd
from .._health import gpu_record
from .._health.gpu_record import Card
from .._system import paths
from .._system.errors import Problem
from .._system.files import digest
from . import config_files
from .state import State
from .transitions import REMOVAL, is_site_at_work

_OVERRIDE = "Or run with maintenance_return_to_service=true."
_SHORT_ID = len("GPU-c659279d")


def runs_startd(site: Config | None) -> bool:
    return site is not None and role_problem(site) is None


def fingerprint(site: Config) -> str:
    return digest({found.knob: found.raw for found in site.from_files()})


def unfinished_work(remembered: State, packages_half_done: bool) -> list[Problem]:
    """Its way back is among the files that would go."""
    if not is_site_at_work(remembered) and not packages_half_done:
        return []
    message = "An earlier run has left a change half made or half undone."
    return [Problem("change_unfinished", message, "Run the site playbook, which finishes it, and then this one.")]


def repeated_failure(remembered: State, site: Config) -> list[Problem]:
    rejection = remembered.rejection
    if not rejection or (rejection.declared, rejection.target) != (REMOVAL, fingerprint(site)):
        return []
    message = f"The removal was rolled back before, so it is not tried again: {rejection.reason}"
    return [Problem("change_rejected", message, "Change the site's configuration, or run with maintenance_retry=true.")]


def references(site: Config) -> list[Problem]:
    return [
        Problem(
            "site_needs_collection",
            f"{setting.where}: {setting.name} names a file of the collection's, which would be gone.",
            "Change or delete that line.",
        )
        for setting in site.from_files()
        if any(f"{folder}/" in f"{setting.value}/" for folder in (paths.LIB_DIR, paths.EXEC_DIR, paths.CONFIG_DIR))
    ]


def returns_to_service(remembered: State, cards: Sequence[Card], site: Config) -> list[Problem]:
    """What only the collection's files keep from jobs."""
    if not runs_startd(site):
        return []
    problems = []
    if remembered.cordon:
        message = f"Removal would lift an administrator's cordon: {remembered.cordon.reason}"
        remedy = f"Run uncordon. To keep the node closed, first set START = false in your own files. {_OVERRIDE}"
        problems.append(Problem("would_return_to_service", message, remedy))
    rejection = remembered.rejection
    if remembered.closure and rejection and rejection.declared != REMOVAL:
        message = f"Removal would reopen a node that stays closed after a failed change: {rejection.reason}"
        problems.append(Problem("would_return_to_service", message, f"Mend that, and run site. {_OVERRIDE}"))
    listed = offline_ids(site)
    for card in cards:
        for outage in card.outages:
            unlisted = [uuid for uuid in outage.ids if not any(abbreviates(name, uuid) for name in listed)]
            if unlisted:
                message = f"Removal would offer a GPU to jobs again. {gpu_record.describe(card, outage).message}"
                problems.append(Problem("would_return_to_service", message, _keep_out(unlisted), card.pci_address))
    return problems


def raw_offline_gpus(site: Config, with_raw_lines: Config) -> list[Problem]:
    unlisted = (
        [name for name in offline_ids(with_raw_lines) if name not in offline_ids(site)] if runs_startd(site) else []
    )
    message = f"Removal would offer {', '.join(unlisted)} to jobs again: only startd_gpu_config lists that as offline."
    return [Problem("would_return_to_service", message, _keep_out(unlisted))] if unlisted else []


def schedd_at_risk(site: Config, current: Config) -> list[Problem]:
    """Only the startd's jobs are waited for."""
    keeps_pool = current.value("COLLECTOR_HOST") == site.value("COLLECTOR_HOST")
    if not _runs_schedd(current) or (_runs_schedd(site) and keeps_pool):
        return []
    loss = "lose its collector" if _runs_schedd(site) else "be stopped, and its jobs with it"
    return [
        Problem(
            "schedd_needs_collection",
            f"Without the collection's configuration this host's schedd would {loss}.",
            "Put its DAEMON_LIST, CONDOR_HOST and credential in the site's own configuration first.",
        )
    ]


def _runs_schedd(config: Config) -> bool:
    return "SCHEDD" in split_list(config.value("DAEMON_LIST").upper())


def dropped_policies(current: Config, with_raw_lines: Config) -> list[Problem]:
    """Names only, since a raw line may hold a secret."""
    source = inventory_source.find_source(current, str(paths.GUARD))
    raw = sorted(found.name for found in with_raw_lines if config_files.is_ours(found) and "GPUFLEET" not in found.knob)
    dropped = [f"the exclusion of {gpu}" for gpu in source.excluded]
    dropped += ["startd_gpu_enabled: false"] * (source.kind == inventory_source.DISABLED)
    dropped += [f"the lines of startd_gpu_config ({', '.join(raw)})"] * bool(raw)
    message = f"These settings end with the removal, and no longer restrict jobs: {'; '.join(dropped)}."
    return [Problem("policy_dropped", message, "To keep them, put them in the site's own configuration.")] * bool(
        dropped
    )


def offered_again(cards: Sequence[Card], advertised: Collection[str]) -> list[Problem]:
    """The startd compares ids as text, so only it can show that the site's list works."""
    back = [uuid for uuid in gpu_record.offline_ids(cards) if uuid in advertised]
    message = f"On the site's own configuration the startd offers {', '.join(back)}, which is out of service."
    return [Problem("would_return_to_service", message, _keep_out(back))] if back else []


def newly_broken(before: Startd | None, after: Startd | None) -> list[Problem]:
    """Where an older startd exits, one from 24.2 on goes on with a broken slot."""
    return after.slot_problems if after and not (before and before.slot_problems) else []


def forecast(site: Config, current: Config, has_links: bool) -> list[Problem]:
    """What the node loses with the collection, as far as that shows beforehand."""
    if not runs_startd(site):
        message = "The site's own configuration has no STARTD in DAEMON_LIST, so without ours the node runs no jobs."
        remedy = "To keep it in the pool, give it CONDOR_HOST, `use role : execute` and a credential of its own."
        return [Problem("leaves_pool", message, remedy)] if runs_startd(current) else []
    problems = []
    ours, theirs = current.value("COLLECTOR_HOST"), site.value("COLLECTOR_HOST")
    if ours != theirs:
        message = f"The node's collector is {ours}, and in the site's own configuration it is {theirs or 'not set'}."
        problems.append(Problem("leaves_pool", message, "To keep it in the pool, set CONDOR_HOST there."))
    if has_links:
        message = f"Without the links in {paths.DRIVER_LINKS}, condor_gpu_discovery finds no GPU here."
        remedy = (
            "Link libcuda.so to the driver's libcuda.so.1 in a folder that the linker knows, before the startd starts."
        )
        problems.append(Problem("site_lacks_gpus", message, remedy))
    return problems


def missing_gpus(advertised: set[str], expected: set[str]) -> list[Problem]:
    message = (
        f"On the site's own configuration the startd does not advertise {', '.join(sorted(expected - advertised))}."
    )
    remedy = "If that is not meant, the audit playbook says where they are lost, and site brings them back."
    return [Problem("site_lacks_gpus", message, remedy)] if expected - advertised else []


def _keep_out(uuids: Sequence[str]) -> str:
    forms = " ".join(form for uuid in uuids for form in dict.fromkeys((uuid[:_SHORT_ID], uuid)))
    return f"Add `{OFFLINE_KNOB} = $({OFFLINE_KNOB}) {forms}` to the site's own configuration. {_OVERRIDE}"
