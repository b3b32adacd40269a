#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: startd_info
short_description: Report which GPUs HTCondor discovers, advertises and has given to jobs
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Reads the effective GPU settings, runs the node's inventory command as the C(condor) user, and asks the startd
    itself for its slots, so the collector may be down.
  - Needs nothing of the collection on the node, and writes nothing. It does not run the inventory command while the
    driver hangs or is not loaded.
  - Missing HTCondor, a broken configuration, a hung discovery or a lack of root is reported, and never fails the task.
  - Every list of GPUs holds each id once, as C(id), HTCondor's spelling, and C(uuid), the GPU or MIG instance behind
    it. C(uuid) is null where the driver knows no such GPU.
attributes:
  check_mode:
    description: Changes nothing.
    support: full
options:
  timeout:
    description: Seconds for the look at the driver, and again for discovery. From 1 to 3600.
    type: int
    default: 30
seealso:
  - module: gpufleet.htcondor.gpu_facts
"""

EXAMPLES = r"""
- name: Ask HTCondor about the GPUs
  gpufleet.htcondor.startd_info:
  become: true
  register: info

- name: Show which jobs hold which GPUs
  ansible.builtin.debug:
    var: info.startd.ad.jobs
  when: info.startd.ad is not none
"""

RETURN = r"""
gpu:
  description:
    - The facts against which ids were resolved, as from M(gpufleet.htcondor.gpu_facts) with the subsets C(module) and
      C(xid).
  returned: success
  type: dict
startd:
  description: HTCondor on this node. The keys are the same on every node.
  returned: success
  type: dict
  contains:
    installed:
      description: Whether HTCondor's tools were found.
      type: bool
    privileged:
      description: Whether the module ran as root.
      type: bool
    running:
      description: Whether a startd runs.
      type: bool
    version:
      description: The installed release, or null.
      type: str
      sample: 23.9.6
    capabilities:
      description: For each GPU feature or fix that depends on the release, whether the installed one has it.
      type: dict
      sample: {shares_gpus: false, detects_gpus: true}
    settings:
      description:
        - The GPU, slot and policy settings that some file makes, each with C(name), the expanded C(value), the C(raw)
          text, the C(file) and C(line) that won, and the C(template) that this line uses, if any.
      type: list
      elements: dict
    configured_offline:
      description: The GPUs in C(OFFLINE_MACHINE_RESOURCE_GPUs).
      type: list
      elements: dict
    discovery:
      description: What a startd would find if it started now. Null without a readable configuration.
      type: dict
      contains:
        source:
          description:
            - V(guard) is the collection's guard, V(command) a site's C(MACHINE_RESOURCE_INVENTORY_GPUs), V(automatic)
              C(STARTD_DETECT_GPUS) and V(list) C(MACHINE_RESOURCE_GPUs).
            - V(disabled) means that GPUs are turned off on purpose, V(unconfigured) that nothing looks for them.
          type: str
        where:
          description: The file and line that chose the source.
          type: str
        command:
          description: The command. Behind the guard, it is the one that the guard runs.
          type: list
          elements: str
        gpus:
          description: The GPUs found. Null if the command was not run.
          type: list
          elements: dict
        error:
          description: How the command failed or why it was not run, or null.
          type: str
        said:
          description: The start of whatever else it printed, or null.
          type: str
    ad:
      description: What the running startd says. Null if it does not answer.
      type: dict
      contains:
        version:
          description: The running release.
          type: str
        started_at:
          description: When the startd started, in seconds since the epoch.
          type: int
        detected:
          description: The GPUs that it found then.
          type: list
          elements: dict
        advertised:
          description: The GPUs in its slots, busy or not, less the offline ones and those of broken slots.
          type: list
          elements: dict
        offline:
          description: The GPUs that it holds offline.
          type: list
          elements: dict
        jobs:
          description: The claimed slots, each with C(slot), the job's C(id), C(owner), C(started_at) and C(gpus).
          type: list
          elements: dict
        drain_reason:
          description: Set while a drain or a peaceful stop lasts.
          type: str
        guard:
          description: The C(state) and C(problem) that the discovery guard advertises. Null without the guard.
          type: dict
        broken_slots:
          description: The slots that the startd has given up on, each with its C(problem) and C(gpus).
          type: list
          elements: dict
        in_collector:
          description: Whether the collector lists this very startd. Null if it cannot be asked.
          type: bool
        slots:
          description:
            - The static and partitionable slots, each with C(type), C(partitionable), C(backfill), and all the
              C(cpus), C(memory_mib) and C(gpus) that it owns. Here the GPUs are UUIDs, and a shared one is repeated.
          type: list
          elements: dict
    site:
      description: What a hand-built node's configuration gives. Null where the collection manages the GPUs.
      type: dict
      contains:
        slots:
          description: As in RV(startd.ad.slots), for a startd that starts now and finds its GPUs. Null if unknown.
          type: list
          elements: dict
        cpus:
          description: The CPUs that the startd shares out.
          type: int
        memory_mib:
          description: The memory that it shares out.
          type: int
        left_out:
          description: The UUIDs of the healthy GPUs that are in none of those slots.
          type: list
          elements: str
        same_without:
          description: Whether the slots are known to stay the same if those GPUs are excluded.
          type: bool
    cordon:
      description: The C(reason) and C(since) of the collection's cordon. Null on an open node.
      type: dict
    cards:
      description:
        - The NVIDIA cards that the node has or remembers, each with C(pci_address), C(uuid), C(serial), C(model), the
          UUIDs of its MIG C(instances), and its C(outages).
        - An outage says C(by) whom the card was taken out (V(administrator), V(health check) or V(self-test)), the
          C(reason) and C(since) when. Its C(instance) is set if it is of one slice alone.
      type: list
      elements: dict
    history:
      description:
        - By serial number, or by UUID where there is none, each card's C(uuid), C(serial), C(model) and C(events).
        - An event has C(at), C(kind), C(text), the C(driver) version, and a C(count) of its repeats.
      type: dict
      version_added: 0.3.0
    health:
      description:
        - The health check's verdict, with C(state), C(checked_at), C(valid_until) and the C(problem) that closes the
          node to GPU jobs. Null where the check is not installed.
      type: dict
    selftest:
      description:
        - The stored self-test, with C(at), C(driver_version) and C(results). Each result has C(gpu), C(runtime),
          C(status), C(at) and C(problem). Null if none is stored.
      type: dict
    reboot_required:
      description: Whether C(/run/reboot-required) exists.
      type: bool
    steps:
      description: The site's steps that the node has had, by name. Each has its C(revision) and the time C(at).
      type: dict
    updated_at:
      description: The node has the OS updates that its repositories offered at this time. Null if none are on record.
      type: int
    problems:
      description:
        - Settings that lose GPUs, bugs of this release that they run into, and whatever could not be read. Each has
          a C(code), C(message), C(remedy) and C(device).
      type: list
      elements: dict
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpu.survey import survey
from ..module_utils._inspect.startd_report import inspect_startd
from ..module_utils._module import finish


def report(module: AnsibleModule) -> dict[str, Any]:
    timeout = module.params["timeout"]
    if timeout is None or not 1 <= timeout <= 3600:
        module.fail_json(msg=f"timeout must be from 1 to 3600 seconds, not {timeout}.")
    hardware = survey(timeout, ["module", "nvlink", "xid"])
    return {"changed": False, "gpu": asdict(hardware), "startd": asdict(inspect_startd(hardware, timeout))}


def main() -> None:
    options = {"timeout": {"type": "int", "default": 30}}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), report)


if __name__ == "__main__":
    main()
