"""What the lab's dnf does not show: folded rows, replaced packages, and a site's own locks."""

import os

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages import dnf, rpm
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.process import Outcome

MACHINE = os.uname().machine
TABLE = f"""\
Dependencies resolved.
================================================================================
 Package            Arch    Version                   Repository           Size
================================================================================
Installing:
 kernel-devel       {MACHINE}  5.14.0-570.el9            appstream            18 M
 nvidia-fabricmanager
                    {MACHINE}  580.95.05-1               cuda                1.7 M
     replacing  nvidia-fabric-manager.{MACHINE} 570.172.08-1
Downgrading:
 libnvidia-ml       i686    3:580.95.05-1.el9         cuda                634 k
Removing dependent packages:
 nvidia-open        noarch  3:590.48.01-1.el9         @cuda                 0\x20\x20

Transaction Summary
"""


def test_a_transaction_is_read_from_the_table():
    transaction = dnf.read_transaction(Outcome(0, TABLE, "Error: Operation aborted.\n"))
    assert transaction.install == {
        f"kernel-devel-5.14.0-570.el9.{MACHINE}": "5.14.0-570.el9",
        "nvidia-fabricmanager": "580.95.05-1",
        "libnvidia-ml:i686": "3:580.95.05-1.el9",
    }
    assert transaction.remove == ["nvidia-fabric-manager", "nvidia-open"]


def test_a_transaction_that_leaves_out_a_package_is_none():
    assert dnf.read_transaction(Outcome(0, TABLE, "Error: Unable to find a match: dkms\n")) is None


def test_a_repository_that_is_down_does_not_stop_a_transaction():
    assert dnf.read_transaction(Outcome(0, TABLE, "Error: Failed to download metadata for repo 'other'\n"))


def test_only_the_named_packages_lose_their_locks(tmp_path, monkeypatch):
    locks, settings = tmp_path / "site.list", tmp_path / "versionlock.conf"
    settings.write_text(f"[main]\nlocklist = {locks}\n")
    monkeypatch.setattr(rpm, "_LOCK_SETTINGS", settings)
    others = ["# Added by hand", "condor-0:24.0.1-1.el9.*", "nvidia-driver-cuda-libs-3:570.1-1.el9.*"]
    locks.write_text("\n".join([*others, "nvidia-driver-cuda-3:570.1-1.el9.*", "0:nvidia-fabricmanager-570.1-1.*"]))

    rpm.set_locks({"nvidia-driver-cuda": None, "nvidia-fabricmanager": "580.95.05-1"})

    assert locks.read_text().splitlines() == [*others, "nvidia-fabricmanager-0:580.95.05-1.*"]


@pytest.mark.parametrize(
    ("name", "series"),
    [("condor", "condor-24.0.*"), ("condor", "condor-0:24.0.*-*"), ("docker-ce", "docker-ce-3:24.*")],
)
def test_a_sites_lock_on_a_series_rests_during_a_hold_and_then_returns(tmp_path, monkeypatch, name, series):
    locks = tmp_path / "versionlock.list"
    monkeypatch.setattr(rpm, "_lock_list", lambda: locks)
    locks.write_text(f"{series}\n")

    for version in ("24.0.1-1.el9", "24.0.2-1.el9"):
        rpm.set_locks({name: version})
        assert [line for line in rpm.locks() if not line.startswith("#")] == [f"{name}-0:{version}.*"]
    rpm.set_locks({name: None})

    assert rpm.locks() == [series]
