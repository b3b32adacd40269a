"""What argument specs cannot say of the variables of container_runtime and job_wrappers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..component import Broken
from ..shapes import CHECKSUM, FINGERPRINT, URL
from .docker_knobs import shm_size_expression

PACKAGES = ("apptainer", "docker", "toolkit")
SHAPES = {
    "container_runtime_apptainer_package_url": URL,
    "container_runtime_apptainer_package_checksum": CHECKSUM,
    **{
        f"container_runtime_{component}_{name}": shape
        for component in PACKAGES
        for name, shape in (("mirror_url", URL), ("key_url", URL), ("key_fingerprint", FINGERPRINT))
    },
}

# HTCondor splits its lists at commas and blanks, and Docker and Apptainer split a bind at colons.
_PATH = r"/[^\s,:\"'\\$\x00-\x1f]*"
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
# HTCondor's, or read-only in Bash.
_NOT_THE_SITES = r"(CUDA|NVIDIA)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|_CONDOR_\w*|BASH\w*|SHELLOPTS|E?UID|PPID"


def manages_apptainer(values: Mapping[str, Any]) -> bool:
    return not {"apptainer", "auto"}.isdisjoint(values["container_runtime_engines"])


def runtime_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    for prefix in (f"container_runtime_{component}_" for component in PACKAGES):
        if (values[f"{prefix}source"] == "mirror") != bool(values[f"{prefix}mirror_url"]):
            yield f"{prefix}mirror_url", f"goes with {prefix}source: mirror", "Set both or neither."
    package = "container_runtime_apptainer_package_"
    if bool(values[f"{package}url"]) != bool(values[f"{package}checksum"]):
        yield f"{package}checksum", f"goes with {package}url, since that file is not signed", "Set both or neither."
    for bind in values["container_runtime_binds"]:
        if not re.fullmatch(rf"{_PATH}(:{_PATH}(:r[ow])?)?", bind):
            yield "container_runtime_binds", f"cannot hold {bind!r}", "Give /folder, /from:/to or /from:/to:ro."
    image = values["container_runtime_default_image"]
    if image and not re.fullmatch(rf"{_PATH}|(docker|oras|library)://[\w.:/@+-]+", image):
        yield "container_runtime_default_image", f"cannot be {image!r}", "Give an absolute path or a docker:// URL."
    if image and not manages_apptainer(values):
        yield "container_runtime_default_image", "runs in Apptainer", "Add apptainer to container_runtime_engines."
    features = values["container_runtime_docker_settings"].get("features", {})
    if not isinstance(features, Mapping) or features.get("cdi", True) is not True:
        yield "container_runtime_docker_settings", "would turn CDI off", "Leave features.cdi to the collection."
    size = values["container_runtime_docker_shm_size"]
    if size is not None and not shm_size_expression(size):
        remedy = "Give a size with its unit, such as 8G or 512M, or a share of the job's memory, such as 50%."
        yield "container_runtime_docker_shm_size", f"cannot be {size!r}", remedy


def wrapper_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    for variable in ("job_wrappers_environment", "job_wrappers_search_paths"):
        for name in values[variable]:
            if not isinstance(name, str) or not re.fullmatch(_VARIABLE, name) or re.fullmatch(_NOT_THE_SITES, name):
                yield f"{variable}[{name!r}]", "is no name that a site may set", "Choose another name."
    for name, value in values["job_wrappers_environment"].items():
        if isinstance(value, bool) or not isinstance(value, (str, int)) or "\0" in str(value):
            yield f"job_wrappers_environment[{name!r}]", "must be text or a whole number", "Put it in quotes."
    for name, folders in values["job_wrappers_search_paths"].items():
        if not isinstance(folders, list) or not folders or not all(map(_is_folder, folders)):
            yield f"job_wrappers_search_paths[{name!r}]", "must list absolute paths", "Write [/usr/local/cuda/bin]."
    for script in values["job_wrappers_scripts"]:
        if not re.fullmatch(r"/[^\x00-\x1f]+", script):
            yield "job_wrappers_scripts", f"cannot hold {script!r}", "Give the absolute path of a file on the node."


def _is_folder(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(r"/[^:\x00-\x1f]*", value) is not None
