"""A site with the collection installed, and the example inventory filled in as the guide to a first pool says."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from lab import Lab, Node, installing, paths, ssh

PYTHONS = paths.CACHE.parent / "pythons"
NODE_PYTHON = "/opt/python/bin/python3"
# By node, and Ansible of that name: how the collection is installed, the node's Python, and the secret's variable.
SITES = {
    "oldest": (installing.from_tarball, "node", "htcondor_token"),
    "newest": (installing.from_git, "newest", "htcondor_pool_password"),
}
# 2.16.20 says this of a task of its own, which checks a role's arguments.
ANSIBLES_OWN = "Using a mapping for `action` is deprecated. Use a string"


@dataclass(frozen=True)
class Site:
    lab: Lab
    node: Node
    folder: Path
    secret_variable: str

    def play(self, playbook, *, fails=False, **variables):
        """Every run is verbose, and must show no secret and no warning of Ansible's."""
        run = self.lab.playbook(
            playbook,
            hosts=self.node.name,
            ansible=PYTHONS / self.node.name / "bin",
            inventory=self.folder / "inventory",
            extra_vars={"ansible_python_interpreter": NODE_PYTHON, **variables},
            env={
                "ANSIBLE_COLLECTIONS_PATH": str(self.folder / "collections"),
                "ANSIBLE_VAULT_PASSWORD_FILE": str(self.folder / "vault-password"),
                "GPUFLEET_LAB_PAYLOADS": str(self.folder / "payloads/shared"),
            },
            verbosity=3,
            diff=True,
        )
        (self.folder / f"{playbook}.log").write_text(run.output)
        assert (run.rc != 0) == fails, run.output[-8000:]
        assert [secret for secret in self.secrets() if secret in run.output] == []
        assert [line for line in run.output.splitlines() if "WARNING]" in line and ANSIBLES_OWN not in line] == []
        assert str(self.folder / "collections" / installing.INSTALLED / "playbooks") in run.output
        return run

    def secrets(self):
        """Of a token, the signature. A node that has the password issues its own."""
        tokens = [self.lab.token, *self.node.run("awk 1 /etc/condor/tokens.d/*").stdout.split()]
        return [self.lab.pool_password, *(token.strip().rpartition(".")[2] for token in tokens)]


@pytest.fixture(scope="module", params=["oldest", pytest.param("newest", marks=pytest.mark.extended)])
def site(request, lab, tmp_path_factory):
    node, folder = lab.node(request.param), tmp_path_factory.mktemp(request.param)
    install, python, secret_variable = SITES[node.name]
    ansible = PYTHONS / node.name / "bin"
    if not ansible.exists():
        pytest.fail(f"{ansible} is missing: run `make pythons`.", pytrace=False)

    collection = install(ansible, paths.CHECKOUT, folder) / installing.INSTALLED
    inventory = shutil.copytree(collection / "examples/inventory", folder / "inventory")
    group = inventory / "group_vars/gpu_nodes"
    (inventory / "hosts.yml").write_text(f"gpu_nodes: {{hosts: {{{node.name}: }}}}\n")
    (inventory / "host_vars/gpu07.yml").rename(inventory / f"host_vars/{node.name}.yml")
    example = (group / "main.yml").read_text()
    (group / "main.yml").write_text(example.replace("cm.example.org", "cm").replace("htcondor_token", secret_variable))
    shutil.copy(Path(__file__).with_name("additions.yml"), group / "more.yml")
    secret = lab.token if secret_variable == "htcondor_token" else lab.pool_password
    (group / "vault.yml").write_bytes(_encrypted(ansible, folder / "vault-password", secret))
    _copy_python(PYTHONS / python, node)
    yield Site(lab, node, folder, secret_variable)
    lab.remove_all_jobs(node.name)


def _encrypted(ansible, password_file, secret):
    password_file.write_text("a password\n")
    command = [ansible / "ansible-vault", "encrypt_string", f"--vault-password-file={password_file}"]
    command += ["--stdin-name=vault_pool_token"]
    return subprocess.run(command, input=secret.encode(), capture_output=True, check=True).stdout


def _copy_python(prefix, node):
    """Without Ansible, which a node does not have. It keeps the modules' bytecode, as the node's own Python does."""
    pack = ["tar", "-cC", prefix, "--exclude=ansible*", "--exclude=test", "--mode=go-w", "bin", "lib"]
    unpack = ssh.command(node.name, "mkdir -p /opt/python && tar -xC /opt/python --no-same-owner")
    with subprocess.Popen(pack, stdout=subprocess.PIPE) as tar:
        subprocess.run(unpack, stdin=tar.stdout, check=True)
    packages = node.run(f"{NODE_PYTHON} -c 'import site; print(site.getsitepackages()[0])'").stdout.strip()
    node.run(f"cp /usr/lib/python3/dist-packages/lab_bytecode.* {packages}")
