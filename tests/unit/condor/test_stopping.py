"""A startd is stopped at once only where that can kill no job."""

import signal

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import daemons


@pytest.mark.parametrize(
    ("starters", "jobless", "expected"),
    [([], 0, signal.SIGTERM), ([3], 1, signal.SIGQUIT), ([3], 0, signal.SIGTERM), ([3, 4], 1, signal.SIGTERM)],
)
def test_a_starter_that_may_have_a_job_gets_a_graceful_stop(monkeypatch, starters, jobless, expected):
    sent = []
    monkeypatch.setattr(daemons, "find_daemons", lambda: daemons.Daemons(1, None if sent else 2, starters))
    monkeypatch.setattr(daemons, "_signal", lambda _pid, number: sent.append(number))
    daemons.stop_startd(jobless)
    assert sent == [expected]
