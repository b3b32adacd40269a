"""Splits text where a list is meant, as it comes from a survey, from -e, or from YAML without brackets."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...module_utils._health.gpu_names import is_id

_SERIAL = r"\d{10,}"
# Such as T4, L40S or GH200. No model's name consists of two of them.
_MODEL_NUMBER = r"[A-Za-z]{1,2}\d+[A-Za-z]*"


def split_items(name: str, text: str) -> list[str]:
    """Commas and line breaks always separate items. Blanks do unless they can be part of one."""
    bracketed = re.fullmatch(r"\s*\[(.*)\]\s*", text, re.DOTALL)
    parts = [part.strip() for part in re.split(r"[,\r\n]", bracketed[1] if bracketed else text)]
    split = _WITH_BLANKS.get(name, str.split)
    return [item for part in parts for item in split(part.strip("\"'") if bracketed else part) if item]


def _gpus(text: str) -> list[str]:
    """`Tesla T4` is one model, and `T4 A100` are two. An id is never part of a model."""
    words = text.split()
    model = [word for word in words if not is_id(word) and not re.fullmatch(_SERIAL, word)]
    if all(re.fullmatch(_MODEL_NUMBER, word) for word in model):
        return words
    return [" ".join(model), *(word for word in words if word not in model)]


def _absolute_paths(text: str) -> list[str]:
    return re.split(r"\s+(?=/)", text)


_WITH_BLANKS: dict[str, Callable[[str], list[str]]] = {
    "startd_gpu_exclude": _gpus,
    "job_wrappers_scripts": _absolute_paths,
}
