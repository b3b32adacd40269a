import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import ansible_runner
import jinja2
import pytest
import yaml
from ansible.parsing.dataloader import DataLoader

from lab import paths, playbook

PROJECT = paths.CHECKOUT / "awx"
# Another installation's, to try another release of ansible-core.
ANSIBLE = Path(os.environ.get("GPUFLEET_ANSIBLE_PLAYBOOK", sys.executable)).parent


class Unsafe(yaml.SafeDumper):
    """AWX marks all text that it passes on as no template."""


Unsafe.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


@dataclass
class Job:
    output: str
    artifacts: dict
    facts: dict  # by host
    folder: Path


def declared(name):
    return DataLoader().load_from_file(str(PROJECT / f"vars/{name}.yml"))[name]


def cached_facts(folder):
    """From ansible-core 2.19, a file's name has a prefix and its content a wrapper."""
    stored = {file.name.removeprefix("s1_"): json.loads(file.read_text()) for file in folder.glob("*")}
    return {host: json.loads(one["__payload__"]) if "__payload__" in one else one for host, one in stored.items()}


@pytest.fixture(scope="module")
def launch(lab, tmp_path_factory):
    templates = {one["playbook"].removesuffix(".yml"): one for one in declared("job_templates")}
    # Only this scenario's node is a GPU node to these jobs.
    inventory = yaml.safe_load(lab.inventory.read_text())
    inventory = {name: inventory[name] for name in ("lab", "central_manager", "gpu_nodes")}
    inventory["gpu_nodes"]["hosts"] = {"awx1": inventory["gpu_nodes"]["hosts"]["awx1"]}
    injectors = declared("credential_types")[0]["injectors"]["extra_vars"]
    injected = {str(name): jinja2.Template(str(text)).render(token=lab.token) for name, text in injectors.items()}

    def run(name, answers=None, *, limit=None, verbosity=None):
        template, folder = templates[name], tmp_path_factory.mktemp(name)
        shutil.copytree(PROJECT, folder / "project")
        for part in ("env", "inventory"):
            (folder / part).mkdir()
        (folder / "inventory/hosts.yml").write_text(yaml.safe_dump(inventory))
        (folder / "env/extravars").write_text(yaml.dump(answers or {}, Dumper=Unsafe))
        arguments = ["--check"] * (template.get("job_type") == "check") + ["--diff"] * template.get("diff_mode", False)
        if "site_pool_credentials" in template.get("credentials", ""):
            (folder / "env/credential").write_text(yaml.dump(injected, Dumper=Unsafe))
            arguments.append(f"-e @{folder}/env/credential")
        done = ansible_runner.run(
            private_data_dir=str(folder),
            playbook=str(template["playbook"]),
            cmdline=" ".join(arguments),
            limit=limit,
            verbosity=verbosity,
            fact_cache_type="jsonfile" if template.get("use_fact_cache") else "",
            envvars={**playbook.environment(), "PATH": f"{ANSIBLE}:{os.environ['PATH']}"},
            suppress_env_files=True,
            quiet=True,
        )
        kept = Path(done.config.artifact_dir)
        output = (kept / "stdout").read_text()
        assert done.status == "successful", output
        (stats,) = (event["event_data"] for event in done.events if event["event"] == "playbook_on_stats")
        return Job(output, stats["artifact_data"], cached_facts(kept / "fact_cache"), kept)

    # Molecule's settings are not AWX's, and ansible-runner would pass them on.
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ANSIBLE_")]:
            patch.delenv(name)
        yield run
