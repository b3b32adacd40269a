"""An answer of condor_status that is no list of nodes names its cause."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._pool.query import read_answer
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.process import Outcome


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (Outcome(127, stderr="sh: condor_status: not found"), r"\[pool_host_unusable\] .*ap1 has no condor_status"),
        (Outcome(0, "[]"), r"\[collector_empty\] .*no execute node at all"),
        (Outcome(0, '[{"Name": '), r"\[collector_unreachable\] .*garbled"),
    ],
)
def test_it_fails_with_a_code(outcome, words):
    with pytest.raises(Failure, match=words):
        read_answer(outcome, "ap1")
