#!/usr/bin/python
# Copyright (c) The gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_facts
short_description: Gather facts about GPUs, also where the driver is broken
version_added: 0.1.0
description:
  - Sets C(ansible_facts.gpu) from the PCI bus, the kernel and NVIDIA's driver.
  - Asks the driver through C(pynvml) where the host has it, and otherwise through C(nvidia-smi). With neither, or with
    no driver, it still lists the cards.
  - The driver is touched only in a child process. A hang, a crash or a lost GPU is reported as a problem, and never
    fails the task.
  - Needs no privilege, writes nothing, and honours the task's E(PATH) and E(LD_LIBRARY_PATH).
author:
  - gpufleet.htcondor maintainers (@gpufleet)
options:
  timeout:
    description: Seconds after which the module returns with what it has. At most 3600.
    type: float
    default: 30
  gather_subset:
    description:
      - Slow or intrusive probes to add.
      - V(cuda) initializes CUDA, which lets NVIDIA's libraries load their kernel modules and create device files.
      - V(module) reads the version of the kernel module on disk.
      - V(nvlink) asks for the state of each NVLink.
      - V(xid) searches the kernel's log for Xid errors.
      - V(all) is all of them. A name with a leading V(!) is left out.
    type: list
    elements: str
    choices: [all, cuda, module, nvlink, xid, "!cuda", "!module", "!nvlink", "!xid"]
    default: []
  fact_path:
    description: Ignored. Ansible passes a play's C(fact_path) to every module in C(FACTS_MODULES).
    type: str
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Returns what has changed.
    support: N/A
    details: The module changes nothing.
  facts:
    description: Returns C(ansible_facts).
    support: full
"""

EXAMPLES = r"""
- name: Gather GPU facts
  gpufleet.htcondor.gpu_facts:

- name: Gather everything that does not initialize CUDA
  gpufleet.htcondor.gpu_facts:
    gather_subset: [all, "!cuda"]
    timeout: 60
  become: true

- name: Stop on a node with a GPU problem
  ansible.builtin.assert:
    that: ansible_facts.gpu.problems == []
    fail_msg: "{{ ansible_facts.gpu.problems | map(attribute='message') | join(' ') }}"
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: always
  type: dict
  contains:
    gpu:
      description: Has the same keys on every host. A value that is unknown or does not apply is null.
      type: dict
      contains:
        status:
          description: >-
            V(ok); V(degraded) if there is a problem but some GPU is usable; V(unavailable) if none is usable; V(none)
            if the host has no NVIDIA GPU.
          type: str
        source:
          description: What answered. V(pynvml), V(nvidia-smi), or V(pci) if the driver did not.
          type: str
        driver:
          description: NVIDIA's driver.
          type: dict
          contains:
            version:
              description: The version of the working driver. Null if it does not answer.
              type: str
              sample: "550.163.01"
            cuda_version:
              description: The newest CUDA that the driver supports.
              type: str
              sample: "12.4"
            loaded_version:
              description: The version of the module in the kernel.
              type: str
            on_disk_version:
              description: >-
                The version of the module installed for the running kernel. Read for the subset V(module), and whenever
                the driver refuses to work.
              type: str
            library_version:
              description: The version of the C(libnvidia-ml.so.1) that the loader finds.
              type: str
            flavour:
              description: V(open) or V(proprietary), for the loaded module.
              type: str
            reboot_pending:
              description: >-
                Whether a new driver is installed, module and library alike, while the old module is still loaded.
              type: bool
        devices:
          description: The GPUs, in the order of their PCI addresses.
          type: list
          elements: dict
          contains:
            uuid:
              description: The GPU's id. The kernel module often remembers it for a GPU that is lost.
              type: str
              sample: GPU-c659279d-ce12-c3b9-f9c4-05a68df7c711
            name:
              description: The model. Without a driver it comes from the PCI id, where that is known.
              type: str
              sample: NVIDIA A100-SXM4-40GB
            vendor:
              description: V(nvidia), V(amd) or V(intel). Only NVIDIA's driver is asked for details.
              type: str
            pci_address:
              description: The address as sysfs spells it.
              type: str
              sample: "0000:10:00.0"
            index:
              description: NVML's index. It can change at boot, and CUDA may count in another order.
              type: int
            minor:
              description: The N of C(/dev/nvidiaN), which is independent of the index.
              type: int
            memory_mib:
              description: Total memory. Null on a GPU that shares the system's memory.
              type: int
              sample: 40960
            compute_capability:
              description: CUDA's compute capability.
              type: str
              sample: "8.0"
            healthy:
              description: >-
                Whether jobs should use this GPU. Null if the driver could not be asked, and for other vendors.
              type: bool
            mig:
              description: Multi-instance GPU state.
              type: dict
              contains:
                enabled:
                  description: Whether MIG mode is on. False on a GPU without MIG.
                  type: bool
                instances:
                  description: The instances that jobs can be given.
                  type: list
                  elements: dict
                  contains:
                    uuid:
                      description: The instance's id.
                      type: str
                      sample: MIG-0caf1ce3-fcd4-59da-8564-764000e3ace9
                    profile:
                      description: The profile's name.
                      type: str
                      sample: 3g.20gb
                    memory_mib:
                      description: The instance's memory.
                      type: int
                    gpu_instance_id:
                      description: The id of the GPU instance.
                      type: int
                    compute_instance_id:
                      description: The id of the compute instance within it.
                      type: int
                change_pending:
                  description: Whether the mode will change at the GPU's next reset.
                  type: bool
            architecture:
              description: The generation, from V(tesla) to V(blackwell), or V(pre-cuda). Known without a driver.
              type: str
              sample: ampere
            serial:
              description: The board's serial number.
              type: str
            vbios:
              description: The VBIOS version.
              type: str
            pci_id:
              description: The PCI vendor and device ids.
              type: str
              sample: "10de:20b0"
            kernel_driver:
              description: The kernel driver that holds the card.
              type: str
              sample: nvidia
            numa_node:
              description: The nearest NUMA node.
              type: int
            pcie:
              description: The PCIe link. An idle GPU slows its link to save power.
              type: dict
              contains:
                generation:
                  description: The current generation.
                  type: int
                max_generation:
                  description: The highest generation.
                  type: int
                width:
                  description: The lanes in use.
                  type: int
                max_width:
                  description: The most lanes.
                  type: int
            ecc:
              description: Memory error correction.
              type: dict
              contains:
                enabled:
                  description: Whether ECC is on.
                  type: bool
                corrected:
                  description: Corrected errors since the driver loaded.
                  type: int
                uncorrected:
                  description: Uncorrectable errors since the driver loaded.
                  type: int
                corrected_lifetime:
                  description: Corrected errors in the card's life.
                  type: int
                uncorrected_lifetime:
                  description: Uncorrectable errors in the card's life.
                  type: int
            retired_pages:
              description: Memory taken out of use, on GPUs before Ampere.
              type: dict
              contains:
                single_bit:
                  description: Pages retired after repeated single-bit errors.
                  type: int
                double_bit:
                  description: Pages retired after a double-bit error.
                  type: int
                pending:
                  description: Whether a retirement waits for a reset.
                  type: bool
            remapped_rows:
              description: Memory replaced by spare rows, on Ampere and later.
              type: dict
              contains:
                correctable:
                  description: Rows remapped after correctable errors.
                  type: int
                uncorrectable:
                  description: Rows remapped after uncorrectable errors.
                  type: int
                pending:
                  description: Whether a remapping waits for a reset.
                  type: bool
                failed:
                  description: Whether a remapping has ever failed.
                  type: bool
            temperature_c:
              description: The die's temperature in degrees Celsius.
              type: int
            power_limit_w:
              description: The enforced power limit in watts.
              type: int
            persistence_mode:
              description: Whether the GPU stays initialized while nothing uses it.
              type: bool
            compute_mode:
              description: V(default), V(exclusive_process), V(exclusive_thread) or V(prohibited).
              type: str
            nvlink:
              description: NVLink state. Needs the subset V(nvlink) and C(pynvml).
              type: dict
              contains:
                links:
                  description: The links that the GPU has.
                  type: int
                active:
                  description: The links that are up.
                  type: int
            fabric_state:
              description: >-
                Registration with the NVLink fabric, on Hopper and later. V(not_started), V(in_progress), V(completed)
                or V(failed).
              type: str
            recovery_action:
              description: >-
                What the driver asks for. V(none), V(gpu_reset), V(node_reboot), V(drain_p2p), V(drain_and_reset),
                V(recover_imex_domain), V(bus_reset), V(system_reboot), or V(unknown) for a later driver's value.
              type: str
              version_added: 0.3.0
            processes:
              description: The ids of the processes that compute on it.
              type: list
              elements: int
              version_added: 0.3.0
            xid_errors:
              description: The Xid errors still in the kernel's log buffer. Needs the subset V(xid), and usually root.
              type: list
              elements: dict
              contains:
                code:
                  description: The Xid number.
                  type: int
                  sample: 79
                count:
                  description: How often it was logged.
                  type: int
                seconds_ago:
                  description: The age of the latest.
                  type: int
                action:
                  description: What NVIDIA says to do, as a recovery action or V(inspect). Null if it is harmless.
                  type: str
                  version_added: 0.3.0
        problems:
          description: What is wrong.
          type: list
          elements: dict
          contains:
            code:
              description: A stable name. The collection's C(docs/reference/problems.md) lists them.
              type: str
              sample: gpu_lost
            message:
              description: The cause, in words.
              type: str
            remedy:
              description: What to do.
              type: str
            device:
              description: The PCI address of the GPU concerned, or null for the whole node.
              type: str
        cuda:
          description: Whether CUDA works. Needs the subset V(cuda).
          type: dict
          contains:
            initializes:
              description: Whether C(cuInit) succeeds for this user. Not tried when the driver hangs.
              type: bool
            error:
              description: Why it does not.
              type: str
        nvswitches:
          description: The number of NVSwitches on the PCI bus.
          type: int
        secure_boot:
          description: Whether the host booted with UEFI Secure Boot.
          type: bool
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpu.survey import SUBSETS, survey

_MAX_TIMEOUT = 3600


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "timeout": {"type": "float", "default": 30},
            "gather_subset": {
                "type": "list",
                "elements": "str",
                "choices": ["all", *SUBSETS, *(f"!{subset}" for subset in SUBSETS)],
                "default": [],
            },
            "fact_path": {"type": "str"},
        },
        supports_check_mode=True,
    )
    timeout, named = module.params["timeout"], module.params["gather_subset"] or []
    if timeout is None or not 0 < timeout <= _MAX_TIMEOUT:
        module.fail_json(msg=f"timeout must be above 0 and at most {_MAX_TIMEOUT} seconds, not {timeout}.")
    subsets = [subset for subset in SUBSETS if ("all" in named or subset in named) and f"!{subset}" not in named]
    module.exit_json(changed=False, ansible_facts={"gpu": asdict(survey(timeout, subsets))})


if __name__ == "__main__":
    main()
