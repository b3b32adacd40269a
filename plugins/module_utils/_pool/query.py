"""The one question to the collector: each machine's main slots, and only those jobs that matter."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from .._condor import attributes, slot_state
from .._condor.classad import Ad, parse_json_ads
from .._health.idle_time import IDLE_SHARE
from .._system.errors import Failure, Problem
from .._system.process import Outcome

SECONDS = 120
MOST_BYTES = 1 << 30
# What HTCondor's monitor says of a job's whole run.
AVERAGE_USAGE = "GPUsAverageUsage"

_OF_HTCONDOR = """
    Name Machine MyAddress LastHeardFrom CondorVersion SlotID PartitionableSlot DynamicSlot IsDataSlot NumCODClaims
    GPUs TotalSlotGPUs TotalSlotCpus TotalSlotMemory AssignedGPUs AvailableGPUs OfflineGPUs SlotBrokenReason DrainReason
    GPUs_DeviceName CUDADeviceName GPUs_NvidiaDriver GPUs_DriverVersion CUDADriverVersion LastDrainStartTime
    MyCurrentTime Start JobId JobStart RemoteUser
"""
_OURS = (
    *(attributes.DISCOVERY, attributes.DISCOVERY_PROBLEM, attributes.DRIVER_VERSION, attributes.FAILURE),
    *(attributes.CORDONED, attributes.CORDONED_BY, attributes.CORDON_REASON, attributes.CORDON_SINCE),
    *(attributes.OFFLINE_GPUS, attributes.OFFLINE_BY, attributes.OFFLINE_REASONS, attributes.OFFLINE_CODES),
    *(attributes.OFFLINE_SINCE, attributes.HEALTH, attributes.HEALTH_PROBLEM, attributes.HEALTH_VALID_UNTIL),
    *(attributes.GPUS, attributes.GPU_MODELS, attributes.IDLE_SECONDS, attributes.ROLLOUT),
)
_OF_A_JOB = f"""
    Name Machine LastHeardFrom DynamicSlot IsDataSlot NumCODClaims GPUs JobId JobStart RemoteUser DrainReason
    Draining State Activity {AVERAGE_USAGE} {attributes.IDLE_SECONDS}
"""
_MEMBERS = ", ".join(
    f'isUndefined({name}) ? "" : strcat("{name} = ", unparse({name}), ";")' for name in _OF_A_JOB.split()
)
# A dynamic slot repeats all of its machine's attributes, which would be most of the answer.
_PRINTED = f'DynamicSlot =?= true ? strcat("[", {_MEMBERS}, "]") : string(MY)'
_REFUSED = re.compile(r"DENIED|AUTHENTICATE:|authoriz", re.IGNORECASE)


def command(
    idle_after: int | None, pool: str | None = None, only: str | None = None, more: Sequence[str] = ()
) -> list[str]:
    """Without `idle_after` it asks for no job. `only` is a further constraint, and `more` are further attributes."""
    wanted = (
        f"DynamicSlot =?= true ? {_jobs(idle_after)} : (SlotID =?= 1 || TotalSlotGPUs > 0 || OfflineGPUs =!= undefined)"
    )
    names = [*_OF_HTCONDOR.split(), *_OURS, AVERAGE_USAGE, *slot_state.STOPPING_ATTRIBUTES, *more]
    ask = ["condor_status", *(("-pool", pool) if pool else ()), "-sort", "no", "-attributes", ",".join(names)]
    ask += ["-constraint", f"({wanted}) && ({only or 'true'})"]
    # The collector also sends what START refers to. The tool's own -json would drop that again.
    convert = "condor_status -ads:new /dev/stdin -sort no -json"
    return ["bash", "-o", "pipefail", "-c", f"{shlex.join([*ask, '-af', _PRINTED])} | {convert}"]


def _jobs(idle_after: int | None) -> str:
    if idle_after is None:
        return "false"
    counted = f'{attributes.IDLE_SECONDS}[strcat(splitSlotName(Name)[0], "_", JobStart)]'
    estimated = f"({AVERAGE_USAGE} < {IDLE_SHARE} ? time() - JobStart : 0)"
    idle = f"(GPUs > 0 && (isInteger({counted}) ? {counted} : {estimated}) >= {idle_after})"
    return f'({attributes.CORDONED} =?= true || Draining =?= true || Activity == "Retiring" || {idle} =?= true)'


def read_answer(outcome: Outcome, asker: str) -> list[Ad]:
    """Raises Failure unless the collector has listed something. `asker` is the host on which the command ran."""
    if outcome.status == 127:
        raise Failure(no_tools(asker))
    said = f"condor_status on {asker} {outcome.describe()}"
    if not outcome.ok and _REFUSED.search(outcome.stderr):
        remedy = "Give that account a token with READ access, or add it to ALLOW_READ on the central manager."
        raise Failure(Problem("collector_refuses", f"The collector refuses to answer: {said}.", remedy))
    remedy = f"Check that HTCondor runs on the central manager, and that {asker} reaches its port 9618."
    if not outcome.ok:
        raise Failure(Problem("collector_unreachable", f"The collector does not answer: {said}.", remedy))
    try:
        ads = parse_json_ads(outcome.stdout)
    except ValueError as error:
        raise Failure(
            Problem("collector_unreachable", f"The collector's answer is garbled: {error}.", remedy)
        ) from error
    if not ads:
        raise Failure(lists_nothing("execute node at all"))
    return ads


def no_tools(asker: str) -> Problem:
    remedy = "Ask from a host of the pool, such as the central manager or an access point."
    return Problem("pool_host_unusable", f"The collector cannot be asked, since {asker} has no condor_status.", remedy)


def lists_nothing(what: str) -> Problem:
    remedy = (
        "A collector that has just restarted knows every node again after 5 minutes. Otherwise check that it is "
        "the right pool, and run the audit playbook, which asks the nodes themselves."
    )
    return Problem("collector_empty", f"The collector answers, but it lists no {what}.", remedy)
