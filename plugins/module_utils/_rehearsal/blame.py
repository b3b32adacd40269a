"""Finds the administrator's own line behind what HTCondor complains of."""

from __future__ import annotations

import re
from pathlib import Path

from .._condor.config import Config, Setting
from .._condor.evaluation import is_expression
from .._maintenance import config_files
from .._maintenance.staging import site_config
from .._system import paths
from .._system.files import read_text

_MACRO = re.compile(r"\$\w*\((?P<name>[\w.]+)[^()]*\)")
_DEEPEST = 8


def is_generated(setting: Setting) -> bool:
    return config_files.is_ours(setting) and Path(setting.file or "").name != config_files.EXTRA


def named_in(words: str, config: Config) -> Setting | None:
    """The setting whose name comes first in the words, or else whose path is the longest in them."""
    names = (config.get(word) for word in re.findall(r"\w+", words) if not word.islower())
    by_name = [found for found in names if found and found.file]
    by_path = [found for found in config.from_files() if found.value.startswith("/") and found.value in words]
    return next(iter(by_name), None) or max(by_path, key=lambda found: len(found.value), default=None)


def own_line(setting: Setting, raw_lines: str) -> Setting:
    """For a value that is no expression. Our files wrap the site's, which may be made of macros and earlier lines."""
    site = site_config(raw_lines)
    found = site.get(setting.knob)
    if not found or not found.file or is_expression(found.value):
        return setting
    for _level in range(_DEEPEST):
        parts = [site.get(macro["name"]) for macro in _MACRO.finditer(found.raw)] if _is_sound(found.raw) else []
        broken = next((part for part in parts if part and part.file and not is_expression(part.value)), None)
        if not broken:
            break
        found = broken
    return _first_unsound_line(found, site, raw_lines) or found


def _is_sound(text: str) -> bool:
    return is_expression(_MACRO.sub("true", text))


def _first_unsound_line(setting: Setting, site: Config, raw_lines: str) -> Setting | None:
    """HTCondor names only the last of the lines that build on each other."""
    assignment = re.compile(
        rf"^[ \t]*((?:STARTD\.)?{re.escape(setting.knob)})[ \t]*=((?:.*\\\n)*.*)", re.IGNORECASE | re.MULTILINE
    )
    files = dict.fromkeys(str(found.file) for found in site.from_files())
    others = sorted(map(str, paths.CONFIG_D.glob("[!.]*[!~]")))
    for file in dict.fromkeys([*others, *files]):
        text = raw_lines if file == str(paths.CONFIG_DIR / config_files.EXTRA) else _text_of(Path(file))
        for line in assignment.finditer(text):
            value = " ".join(line[2].replace("\\\n", " ").split())
            is_part = all(piece in " ".join(setting.raw.split()) for piece in _MACRO.split(value)[::2])
            if value and is_part and not _is_sound(value):
                return Setting(line[1], value, value, file, text.count("\n", 0, line.start()) + 1)
    return None


def _text_of(file: Path) -> str:
    return (file.is_file() and read_text(file)) or ""
