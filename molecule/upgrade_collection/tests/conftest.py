import functools

import pytest

from lab import earlier_release


@pytest.fixture(scope="session")
def old_playbook(lab, tmp_path_factory):
    """`lab.playbook` with the earlier release."""
    return functools.partial(lab.playbook, env=earlier_release.unpack(tmp_path_factory.mktemp("release")))
