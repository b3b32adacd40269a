"""Reads --tags and --skip-tags as a choice of roles. No tag picks tasks, so none can skip a safeguard."""

from __future__ import annotations

from collections.abc import Collection, Sequence

_EVERYTHING = {"all", "tagged", "untagged"}
# Finishes what the installed configuration still owes.
_NO_ROLE = "maintenance"


def tagged_roles(
    roles: Sequence[str], wanted: Collection[str], skipped: Collection[str], own: Collection[str]
) -> list[str] | None:
    """None if the tags are not about us. `own` are those that the site has put on our playbook."""
    is_all = not (_EVERYTHING | set(own) - {"always"}).isdisjoint(wanted)
    if not is_all and {*roles, _NO_ROLE}.isdisjoint(wanted):
        return None
    return [role for role in roles if (is_all or role in wanted) and role not in skipped]
