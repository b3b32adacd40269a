"""Installs the programs that stay on the node: one package of the modules' own source, and a launcher each."""

from __future__ import annotations

import compileall
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .._condor.tools import daemon_user, environment
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import digest, link_atomically, make_directory, read_text, write_atomically
from .._system.process import run

_PACKAGE = "gpufleet_node"


def installed_fingerprint() -> str | None:
    """Of the sources as they are on disk, so that a damaged copy is replaced. None if a launcher is not right."""
    if not is_in_exec_dir(paths.PROGRAMS):
        return None
    if any(read_text(path) != text for path, text in _launchers(paths.PROGRAMS).items()):
        return None
    package = paths.PROGRAMS / _PACKAGE
    return digest({str(path.relative_to(package)): read_text(path) for path in package.rglob("*.py")})


def is_in_exec_dir(name: Path) -> bool:
    return name.resolve().parent == paths.EXEC_DIR.resolve()


def install_programs(sources: Mapping[str, str]) -> None:
    """Builds a new folder and switches to it in one step, so that a starting startd never finds half of it."""
    make_directory(paths.EXEC_DIR)
    folder = Path(tempfile.mkdtemp(prefix=f"{paths.PROGRAMS.name}-", dir=paths.EXEC_DIR))
    folder.chmod(0o755)
    for name, text in sources.items():
        write_atomically(folder / _PACKAGE / name, text)
    umask = os.umask(0o022)
    compileall.compile_dir(folder, quiet=2)
    os.umask(umask)
    for path, text in _launchers(folder).items():
        write_atomically(path, text, 0o755)
        _require_runnable(path)

    # The last folder stays, since a program may be running from it right now.
    keep = {folder.resolve(), paths.PROGRAMS.resolve()}
    link_atomically(paths.PROGRAMS, str(folder))
    # Releases up to 0.2.0 kept them in LIB_DIR.
    for parent in (paths.EXEC_DIR, paths.LIB_DIR):
        for old in parent.glob(f"{paths.PROGRAMS.name}-*"):
            if old.resolve() not in keep:
                shutil.rmtree(old)


def _launchers(folder: Path) -> dict[Path, str]:
    """Each file in _programs is a program, and gives it its name: gpu_enter.py is gpu-enter."""
    modules = sorted(path.stem for path in (folder / _PACKAGE).glob("_programs/*.py"))
    return {folder / module.replace("_", "-"): _launcher(module) for module in modules}


def _launcher(module: str) -> str:
    return (
        f"#!{_interpreter()} -I\n"
        "import os\nimport sys\n\n"
        "sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))\n"
        f"from {_PACKAGE}._programs.{module} import main\n\n"
        "sys.exit(main(sys.argv[1:]))\n"
    )


def _interpreter() -> str:
    """The system's name for this Python if it has one, which outlives an upgrade of the distribution."""
    system = Path("/usr/bin/python3")
    return str(system) if system.exists() and system.samefile(sys.executable) else sys.executable


def _require_runnable(launcher: Path) -> None:
    # On a new node the programs come before HTCondor, and so before its user.
    user = daemon_user() or "nobody"
    outcome = run([str(launcher), "--help"], timeout=30, env=environment(), user=user)
    if not outcome.ok:
        shutil.rmtree(launcher.parent)
        raise Failure(
            Problem(
                "program_unusable",
                f"Run as the {user} user, {launcher.name} {outcome.describe()}.",
                f"Every user must be able to run {_interpreter()} and programs under {paths.EXEC_DIR}. Set "
                "ansible_python_interpreter to a system-wide Python 3.9 or later.",
            )
        )
