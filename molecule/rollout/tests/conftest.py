import pytest

from lab.closures import Closures


@pytest.fixture
def closures(lab):
    yield Closures(lab.nodes)
    lab.remove_all_jobs()
