"""Finds and parses the site's own task files. Ansible would end the whole run over a bad one, with nodes closed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.playbook.helpers import load_list_of_blocks

from ...module_utils._system.errors import Failure
from ...module_utils._system.process import excerpt
from .._components.site_steps.declaration import FILE_KEYS, STEPS
from .._components.turn_hooks import HOOKS
from .variables import bad_variable

# `playbook_dir` is this folder in our playbooks, even where the site's playbook imports them.
_OUR_PLAYBOOKS = (Path(__file__).parents[3] / "playbooks").resolve()

Parse = Callable[[Path], None]


def with_task_files(settings: Mapping[str, Any], playbook_dir: str, parse: Parse) -> dict[str, Any]:
    """The same, with absolute paths. Raises Failure with every fault."""
    problems = []

    def located(name: str, given: str | None) -> str | None:
        if not given:
            return None
        places = _places(Path(given.strip()).expanduser(), Path(playbook_dir))
        found = next(filter(Path.is_file, places), None)
        if not found:
            complaint = f"names {' or '.join(map(str, places))}, which is no file on the controller"
            problems.append(bad_variable(name, complaint, "Correct the path."))
            return None
        try:
            parse(found)
        except (AnsibleError, ValueError) as error:
            complaint = f"names {found}, which is no list of tasks ({excerpt(str(error))})"
            problems.append(bad_variable(name, complaint, "Write it as a file for include_tasks."))
        return str(found)

    hooks = {name: located(name, settings[name]) for name in HOOKS}
    steps = [
        {**step, **{key: located(f"{STEPS}: `{key}` of {step['name']}", step.get(key)) for key in FILE_KEYS}}
        for step in settings[STEPS]
    ]
    if problems:
        raise Failure(*problems)
    return {**settings, **hooks, STEPS: steps}


def task_parser(action: Any) -> Parse:
    """Ansible's own, which also finds each task's module."""

    def parse(path: Path) -> None:
        tasks = action._loader.load_from_file(str(path))
        if tasks is not None and not isinstance(tasks, list):
            raise ValueError("its top level is no list")
        if any(isinstance(task, Mapping) and "hosts" in task for task in tasks or ()):
            raise ValueError("it is a playbook")
        task = action._task
        load_list_of_blocks(tasks, task.get_play(), variable_manager=task.get_variable_manager(), loader=action._loader)

    return parse


def _places(given: Path, playbook_dir: Path) -> list[Path]:
    """A path that leads from our playbooks, or is relative, is meant from the playbook that the administrator ran."""
    is_ours = playbook_dir.resolve() == _OUR_PLAYBOOKS
    if is_ours and given.is_relative_to(playbook_dir):
        given = given.relative_to(playbook_dir)
    launched = [Path(name).absolute().parent for name in context.CLIARGS.get("args") or () if Path(name).is_file()]
    folders = [folder for folder in (playbook_dir, *launched) if folder.resolve() != _OUR_PLAYBOOKS]
    return list(dict.fromkeys(folder / given for folder in folders or [Path.cwd()]))
