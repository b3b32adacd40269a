"""Taking a GPU offline: what is refused, and what is warned of."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Config, Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import offline
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.offline_steps import take_offline
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure


@pytest.mark.parametrize("reason", ["a\ninclude command : id", "a\rb", "a\0b", "a\\", "a" * 501])
def test_a_reason_that_would_leave_its_line_is_refused(reason):
    with pytest.raises(Failure, match="gpufleet_reason"):
        take_offline("0", reason, check_mode=True)


@pytest.mark.parametrize(
    ("layout", "warns"),
    [
        ("cpus=1, GPUs=1", True),
        ("gpus = 12", True),
        *((shared, False) for shared in ("100%", "GPUs=100%", "GPUs=1/2", "GPUs=auto", "cpus=4, GPUs=0")),
    ],
)
def test_only_a_fixed_number_of_gpus_puts_the_next_start_at_risk(layout, warns):
    assert bool(offline.slot_problems(Config([Setting("SLOT_TYPE_1", layout, layout, "/site.conf", 1)]))) == warns
