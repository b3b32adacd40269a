import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.tags import tagged_roles

ROLES = ["htcondor", "nvidia_driver", "mig"]


@pytest.mark.parametrize(
    ("wanted", "skipped", "expected"),
    [
        (["all"], [], ROLES),
        (["mig", "htcondor", "web"], [], ["htcondor", "mig"]),
        (["all"], ["mig", "maintenance"], ["htcondor", "nvidia_driver"]),
        (["maintenance"], [], []),
        (["gpu"], ["mig"], ["htcondor", "nvidia_driver"]),
        (["web"], [], None),
        (["always"], [], None),
    ],
)
def test_tags_choose_roles_and_the_sites_own_tag_chooses_them_all(wanted, skipped, expected):
    assert tagged_roles(ROLES, wanted, skipped, own=["always", "gpu"]) == expected
