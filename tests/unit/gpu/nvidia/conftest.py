"""NVIDIA's own headers, assembler and bindings, and what the compiler makes of a C interface.

A type's shape is what must agree across a call: the size of a number, {"to": shape} for a pointer, or
{"size": ..., "members": {name: [offset, size]}} for a structure. None is void, or a structure that a header hides.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

CHECKOUT = Path(__file__).resolve().parents[4]
TOOLS = Path(os.environ.get("GPUFLEET_CACHE", "/var/cache/gpufleet")) / "nvidia"
REQUIREMENTS = [line for line in (CHECKOUT / "tests/nvidia-tools.txt").read_text().splitlines() if line[:1].isalpha()]
BINDINGS = [one for one in REQUIREMENTS if one.startswith(("nvidia-ml-py=", "pynvml="))]
# With these, the headers also declare the older versions of functions, which drivers still export.
PRELUDE = """
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#define __CUDA_API_VERSION_INTERNAL
#define __CUDA_API_VERSION_INTERNAL_ODR
#include <cuda.h>
#include <nvml.h>
"""


def installed(prefix, pattern):
    (requirement,) = (one for one in REQUIREMENTS if one.startswith(prefix))
    found = next((TOOLS / requirement).rglob(pattern), None)
    if not found:
        pytest.fail(f"{requirement} is not in {TOOLS}: run `make nvidia-tools`.", pytrace=False)
    return found


def number(entry, attribute):
    return entry.attributes[f"DW_AT_{attribute}"].value


def name(entry):
    return number(entry, "name").decode() if "DW_AT_name" in entry.attributes else ""


def children(entry, tag):
    return [child for child in entry.iter_children() if child.tag == f"DW_TAG_{tag}"]


def type_of(entry):
    """Looks through typedefs and const."""
    while "DW_AT_type" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_type")
        if entry.tag not in {"DW_TAG_typedef", "DW_TAG_const_type"}:
            return entry
    return None


def size(kind):
    if kind.tag == "DW_TAG_array_type":
        (dimension,) = children(kind, "subrange_type")
        return (number(dimension, "upper_bound") + 1) * size(type_of(kind))
    return number(kind, "byte_size")


def shape(kind):
    if kind is None or "DW_AT_declaration" in kind.attributes:
        return None
    if kind.tag == "DW_TAG_pointer_type":
        return {"to": shape(type_of(kind))}
    if kind.tag == "DW_TAG_structure_type":
        members = children(kind, "member")
        places = {name(one): [number(one, "data_member_location"), size(type_of(one))] for one in members}
        return {"size": size(kind), "members": places}
    return size(kind)


def signature(function):
    """The shapes of the result and of each parameter."""
    return [shape(type_of(entry)) for entry in (function, *children(function, "formal_parameter"))]


class Compiled:
    """What a binary's debugging information says."""

    def __init__(self, path):
        with path.open("rb") as file:
            units = ELFFile(file).get_dwarf_info().iter_CUs()
            self._entries = [entry for unit in units for entry in unit.get_top_DIE().iter_children()]

    def _tagged(self, tag):
        return [entry for entry in self._entries if entry.tag == f"DW_TAG_{tag}"]

    def functions(self):
        return {name(one): signature(one) for one in self._tagged("subprogram") if "DW_AT_low_pc" in one.attributes}

    def constants(self):
        enumerators = (one for kind in self._tagged("enumeration_type") for one in kind.iter_children())
        return {name(one): number(one, "const_value") for one in enumerators}

    def variables(self):
        return {name(one): type_of(one) for one in self._tagged("variable")}


class Headers:
    """Asks the compiler about nvml.h and cuda.h. A name that they lack fails the test."""

    def __init__(self, folder):
        self._object = folder / "question.o"
        headers = installed("nvidia-nvml-dev", "nvml.h"), installed("nvidia-cuda-runtime", "cuda.h")
        self._includes = [f"-I{header.parent}" for header in headers]

    def _compile(self, lines):
        command = ["cc", "-c", "-g", "-w", *self._includes, "-o", self._object]
        source = "\n".join([PRELUDE, *lines])
        done = subprocess.run([*command, "-xc", "-"], input=source, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    def _types(self, names):
        self._compile(f"__typeof__({one}) *to_{one};" for one in names)
        pointers = Compiled(self._object).variables()
        return {one: type_of(pointers[f"to_{one}"]) for one in names}

    def signatures(self, functions):
        return {function: signature(kind) for function, kind in self._types(functions).items()}

    def shapes(self, types):
        return {one: shape(kind) for one, kind in self._types(types).items()}

    def assert_constants(self, values):
        self._compile(f'_Static_assert({key} == {value}, "{key} is not {value}");' for key, value in values)

    @classmethod
    def fits(cls, ours, real):
        """Members are paired by name. One named "unused" stands for those that nobody reads."""
        if real is None or ours is None:
            return True
        if isinstance(real, int) or isinstance(ours, int) or ours.keys() != real.keys():
            return ours == real
        if "to" in real:
            return cls.fits(ours["to"], real["to"])
        members = [(key, place) for key, place in ours["members"].items() if key != "unused"]
        return ours["size"] == real["size"] and all(real["members"].get(key) == place for key, place in members)


@pytest.fixture(scope="session")
def headers(tmp_path_factory):
    return Headers(tmp_path_factory.mktemp("headers"))


@pytest.fixture(scope="session", params=["libnvidia-ml.so.1", "libcuda.so.1"])
def library(request, tmp_path_factory):
    """One of the emulator's."""
    path = tmp_path_factory.mktemp("library") / request.param
    make = ["make", "-s", "-C", CHECKOUT / "molecule/lab/emulator", "CFLAGS=-g -fno-eliminate-unused-debug-types"]
    subprocess.run([*make, f"OUT={path.parent}", path], check=True)
    return Compiled(path)


@pytest.fixture(scope="session")
def ptxas():
    return installed("nvidia-cuda-nvcc", "ptxas")


@pytest.fixture(params=["pinned", *BINDINGS])
def binding(request, machine):
    """Gives the machine each release of pynvml in turn. "pinned" is the one that the roles install."""
    if request.param != "pinned":
        module = installed(request.param, "*nvml.py")
        machine.pynvml.unlink()
        if module.name == "pynvml.py":
            shutil.copy(module, machine.pynvml)
        else:
            shutil.copytree(module.parent, machine.pynvml.with_suffix(""))
    return request.param
