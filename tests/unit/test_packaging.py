"""What a site gets from a tarball and from a git URL. molecule/install runs it."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from lab import installing, paths

SHIPPED = {"CHANGELOG.md", "CONTRIBUTING.md", "COPYING", "README.md"}
SHIPPED_FOLDERS = {"awx", "docs", "examples", "meta", "playbooks", "plugins", "roles"}
LITTER = """
.ansible/tmp/x .mypy_cache/x .venv/bin/python venv/bin/python build/x tests/output/x gpufleet-htcondor-0.0.1.tar.gz
plugins/module_utils/_gpu/__pycache__/cuda.cpython-311.pyc plugins/.ruff_cache/x roles/mig/tasks/.main.yml.swp
README.md~ playbooks/site.retry ansible.log ansible.cfg collections/ansible_collections/x inventory.yml hosts.ini
inventory/hosts.yml group_vars/all.yml vault-password examples/inventory/group_vars/gpu_nodes/vault.yml
gpufleet-report/audit.json playbooks/gpufleet-report/audit.json
""".split()  # noqa: SIM905


def files(top):
    return {str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def used_checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("used") / "checkout"
    shutil.copytree(paths.CHECKOUT, copy, ignore=shutil.ignore_patterns(".*", "build", "venv"))
    for name in LITTER:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text("litter")
    return copy


@pytest.fixture(scope="module", params=[installing.from_tarball, installing.from_git])
def installed(request, used_checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    return request.param(Path(sys.executable).parent, used_checkout, folder) / installing.INSTALLED


def test_the_whole_product_is_installed_and_nothing_else(installed, used_checkout):
    product = {name for name in files(used_checkout) if name.split("/")[0] in SHIPPED | SHIPPED_FOLDERS}
    wanted = {name for name in product - set(LITTER) if "__pycache__" not in name}
    assert "playbooks/site.yml" in wanted
    assert files(installed) == wanted | {"FILES.json", "MANIFEST.json"}


def test_no_link_leads_to_what_was_left_out(installed):
    links = [
        (page, target)
        for page in installed.rglob("*.md")
        for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
