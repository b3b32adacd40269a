"""The throwaway HTCondor of 23.9.6 finds mistakes too, and cannot touch the real one."""

NODE = "erring23"


def test_a_bad_line_is_refused_and_a_good_one_applied_beside_running_jobs(busy):
    said = busy.play(fails=True, startd_gpu_config="RESERVED_DISK = 10G")
    assert "[policy_invalid] startd_gpu_config, line 1: `RESERVED_DISK = 10G`. A test copy of HTCondor" in said
    assert "[policy_harms_jobs]" in busy.play(fails=True, startd_gpu_config="PREEMPT = TotalJobRunTime > 7*24")
    assert "Done." in busy.play(startd_gpu_config="RESERVED_DISK = 10240")
