"""Today's collection offers all that each pinned release did. It may offer more."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
PINNED = {
    path.parent.name: json.loads(path.read_text()) for path in Path(__file__).parent.glob("releases/*/surface.json")
}
PARTS = [(release, part) for release in sorted(PINNED) for part in PINNED[release]]


def losses(before, now, place):
    if isinstance(before, list):
        yield from (f"{place}: {item} is gone" for item in before if item not in now)
        return
    for name, part in before.items():
        if name not in now:
            yield f"{place}: {name} is gone"
        else:
            yield from (option_losses if name == "options" else losses)(part, now[name], f"{place}.{name}")


def option_losses(before, now, place):
    """Every call that was valid still is, and means the same."""
    for name, new in now.items():
        if new.get("required") and not before.get(name, {}).get("required"):
            yield f"{place}: {name} is now required"
    for name, old in before.items():
        if name not in now:
            yield f"{place}: {name} is gone"
            continue
        new = now[name]
        for key in ("default",) if new.get("type") == "raw" else ("default", "type", "elements"):
            if old.get(key) != new.get(key):
                yield f"{place}.{name}: its {key} was {old.get(key)!r}, and is {new.get(key)!r}"
        if "choices" in new:
            yield from losses(list(old.get("choices", ["the free choice"])), new["choices"], f"{place}.{name}")
        if "options" in old:
            yield from option_losses(old["options"], new.get("options", {}), f"{place}.{name}")


@pytest.fixture(scope="module")
def today():
    return json.loads(subprocess.check_output([sys.executable, CHECKOUT / "tools/public_surface.py", CHECKOUT]))


@pytest.mark.parametrize(("release", "part"), PARTS)
def test_nothing_is_lost(today, release, part):
    assert PINNED[release][part]
    lost = list(losses(PINNED[release][part], today[part], part))
    assert not lost, "\n".join([f"Since {release}:", *lost])


@pytest.mark.parametrize(
    ("before", "now", "said"),
    [
        ({"a": {}}, {"b": {}}, ["m: a is gone"]),
        ({}, {"a": {"required": True}}, ["m: a is now required"]),
        ({"a": {"type": "str"}}, {"a": {"type": "int"}}, ["m.a: its type was 'str', and is 'int'"]),
        ({"a": {"default": 1}}, {"a": {}}, ["m.a: its default was 1, and is None"]),
        ({"a": {"choices": ["x", "y"]}}, {"a": {"choices": ["x", "z"]}}, ["m.a: y is gone"]),
        ({"a": {}}, {"a": {"choices": ["x"]}}, ["m.a: the free choice is gone"]),
        ({"a": {"options": {"b": {}}}}, {"a": {}}, ["m.a: b is gone"]),
        ({"a": {"type": "str", "required": True, "choices": ["x"]}}, {"a": {"type": "raw"}, "b": {}}, []),
    ],
)
def test_an_option_may_only_grow(before, now, said):
    assert list(option_losses(before, now, "m")) == said
