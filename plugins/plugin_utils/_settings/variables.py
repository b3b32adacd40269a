"""Types the collection's variables by the roles' argument specs, and spots misspelt names."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.yaml import yaml_load
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._system.errors import Failure, Problem
from .durations import DURATIONS, EVICT_AFTER, IN_SECONDS, NEVER, typed_duration
from .lists import split_items
from .rules import broken_rules
from .yaml_numbers import misread_numbers

_ROLES = Path(__file__).parents[3] / "roles"
# Our statistics, which an AWX workflow hands to its later jobs as variables.
_STATISTICS = ("gpufleet_audit", "gpufleet_report", "gpufleet_rollout", "gpufleet_status")
_RESULTS = ("maintenance_result", "selftest_result", "startd_gpu_service_result")
_KINDS = {
    "bool": "true or false",
    "int": "a whole number, zero or more",
    "str": "text",
    "list": "a list of text",
    "dict": "a mapping of names to values",
}


@functools.cache
def variable_specs() -> dict[str, dict[str, Any]]:
    specs: dict[str, dict[str, Any]] = {}
    for path in sorted(_ROLES.glob("*/meta/argument_specs.yml")):
        for entry_point in yaml_load(path.read_text(encoding="utf-8"))["argument_specs"].values():
            specs.update(entry_point.get("options", {}))
    return specs


def bad_variable(name: str, complaint: str, remedy: str) -> Problem:
    return Problem("bad_variable", f"{name} {complaint}.", remedy)


def resolver(variables: Mapping[str, Any], templar: Any) -> Callable[[str], Any]:
    """Evaluates a task's variables by name."""

    def resolve(name: str) -> Any:
        try:
            return templar.template(variables[name])
        except AnsibleError as error:
            # The error would quote a secret.
            why = "" if variable_specs()[name].get("no_log") else f" ({error})"
            remedy = (
                "Define each variable that it names. If it comes from a vault, give that vault's password "
                "(--ask-vault-pass). If its braces are plain text, tag it !unsafe."
            )
            raise Failure(bad_variable(name, f"cannot be evaluated{why}", remedy)) from None

    return resolve


def check_variables(
    defined: Collection[str], resolve: Callable[[str], Any], only: Collection[str] | None = None
) -> dict[str, Any]:
    """Returns every variable typed, with secrets reduced to whether they are set. Raises Failure with all faults.

    With `only`, it looks at no other variable, and so not at how they relate.
    """
    specs = {name: spec for name, spec in variable_specs().items() if only is None or name in only}
    problems = [
        bad_variable(name, f"is not one of the collection's variables, but is close to {meant}", f"Write {meant}.")
        for name in defined
        for meant in [_near_miss(name, specs)]
        if meant
    ]
    values: dict[str, Any] = {}
    for name, spec in specs.items():
        given = resolve(name) if name in defined else None
        if not spec.get("no_log"):
            is_text = spec["type"] == "list" or name == "gpufleet_gpu"
            problems += [bad_variable(*broken) for broken in misread_numbers(name, given, is_text)]
        try:
            # An AWX survey sends an empty answer as "".
            values[name] = spec.get("default") if given is None or given == "" else _typed(name, given, spec)
        except (TypeError, ValueError):
            problems.append(_mistyped(name, given, spec))
    if only is None and not problems:
        problems = [bad_variable(*broken) for broken in broken_rules(values)]
    if problems:
        raise Failure(*problems)
    for name in specs:
        if isinstance(values[name], Mapping):
            # A GPU's index is a number beside keys that are text, which JSON cannot sort.
            values[name] = {str(key): item for key, item in values[name].items()}
    return {name: bool(value) if variable_specs()[name].get("no_log") else value for name, value in values.items()}


def unknown_name_warnings(defined: Iterable[str]) -> list[str]:
    """No more than a warning, since another role may have a prefix of ours."""
    known, prefixes = {*variable_specs(), *_STATISTICS, *_RESULTS}, _prefixes()
    unknown = sorted(name for name in defined if name.startswith(prefixes) and name not in known)
    return [f"{name} means nothing to this release of gpufleet.htcondor, and is ignored." for name in unknown]


@functools.cache
def _prefixes() -> tuple[str, ...]:
    return ("gpufleet_", *(f"{role.name}_" for role in _ROLES.iterdir()))


def _mistyped(name: str, given: Any, spec: Mapping[str, Any]) -> Problem:
    shown = "" if spec.get("no_log") else f", not {given!r}"
    if name in DURATIONS:
        examples = "600 or 10m" if name in IN_SECONDS else "90, 30m, 8h or 3d"
        remedy = f"Give seconds, or a time like {examples}{f', or {NEVER}' if name == EVICT_AFTER else ''}."
        return bad_variable(name, f"must be a length of time{shown}", remedy)
    kind = f"one of {', '.join(spec['choices'])}" if "choices" in spec else _KINDS[spec["type"]]
    return bad_variable(name, f"must be {kind}{shown}", "Correct it in the inventory or survey.")


def _typed(name: str, value: Any, spec: Mapping[str, Any]) -> Any:
    kind = spec["type"]
    if name in DURATIONS:
        return typed_duration(name, _text(value, spec))
    if kind == "raw":
        return _plain(value)
    if kind == "bool":
        return boolean(value)
    if kind == "dict":
        if not isinstance(value, Mapping):
            raise TypeError
        return _plain(value)
    if kind == "list":
        items = value if isinstance(value, (list, tuple)) else split_items(name, _text(value, {}))
        return [_text(item, spec) for item in items]
    return _whole_number(value) if kind == "int" else _text(value, spec)


def _whole_number(value: Any) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*", str(value)):
        raise ValueError
    return int(value)


def _text(value: Any, spec: Mapping[str, Any]) -> str:
    # YAML reads a password like 0123 as 83.
    refused = (bool, Mapping, list, tuple, type(None), *((int, float) if spec.get("no_log") else ()))
    if isinstance(value, refused) or str(value) not in spec.get("choices", [str(value)]):
        raise TypeError
    return str(value)


def _plain(value: Any) -> Any:
    """Vaulted text and YAML's dates become text."""
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value if value is None or isinstance(value, (str, bool, int, float)) else str(value)


def _near_miss(name: str, candidates: Iterable[str]) -> str | None:
    """Two slips in a long name, one in a short one. A leading underscore marks a name as somebody's own."""
    if name in variable_specs() or name.startswith("_"):
        return None
    folded = name.lower().replace("-", "_")
    return next((known for known in candidates if _within(folded, known, 2 if len(known) > 18 else 1)), None)


def _within(one: str, other: str, slips: int) -> bool:
    """Whether that many letters added, dropped, changed or swapped turn one name into the other."""
    if abs(len(one) - len(other)) > slips:
        return False
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    if not one or not other or not slips:
        return max(len(one), len(other)) <= slips
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_within(*rest, slips - 1) for rest in rests)
