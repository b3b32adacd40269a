"""Results of startd_info for hosts that do not exist, for fleets larger than a lab can boot."""

from __future__ import annotations

import random
import uuid
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import answer, model, problems
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect import startd_model
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import selftest_record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem

GPUS_PER_HOST = 8
_NOW = 1_790_000_000


class Host:
    """Healthy until one of its methods is called."""

    def __init__(self, name: str, gpus: int = GPUS_PER_HOST, driver: str = "570.133.20") -> None:
        chance = random.Random(name)
        self.uuids = [f"GPU-{uuid.UUID(int=chance.getrandbits(128))}" for _gpu in range(gpus)]
        devices = [
            model.Device(gpu, "NVIDIA H100 80GB HBM3", "nvidia", f"0000:{16 + index:02x}:00.0", index, index, 81559)
            for index, gpu in enumerate(self.uuids)
        ]
        for device in devices:
            device.healthy, device.pci_id = True, "10de:2330"
        self.gpu = model.GpuReport("ok", "pynvml", model.Driver(driver, loaded_version=driver), devices)
        self.discovery = startd_model.DiscoveryReport("automatic", None, ["condor_gpu_discovery"], self.ids())
        self.ad = startd_model.AdReport("25.0.10", _NOW, self.ids(), self.ids(), in_collector=True)
        self.ad.jobs = [startd_model.Job("slot1_1", "71.0", "alice", _NOW, self.ids()[:1])]
        self.startd = startd_model.StartdReport(True, True, True, "25.0.10", discovery=self.discovery, ad=self.ad)

    def ids(self) -> list[startd_model.GpuId]:
        return [startd_model.GpuId(gpu[:12], gpu) for gpu in self.uuids]

    def result(self) -> dict[str, Any]:
        return {"changed": False, "gpu": asdict(self.gpu), "startd": asdict(self.startd)}

    def store_selftest(self, failing: int = 0) -> None:
        statuses = ["failed"] * failing + ["passed"] * len(self.uuids)
        results = [selftest_record.SelftestResult(gpu, "bare", it, _NOW) for gpu, it in zip(self.uuids, statuses)]
        self.startd.selftest = selftest_record.SelftestRecord(_NOW, self.gpu.driver.version, results)

    def lose_last_gpu(self) -> None:
        device = self.gpu.devices[-1]
        device.healthy = False
        self.gpu.problems.append(problems.describe(answer.Fault("gpu_lost"), device.pci_address))
        self.discovery.gpus, self.ad.detected, self.ad.advertised = self.ids()[:-1], self.ids()[:-1], self.ids()[:-1]

    def remove_last_gpu(self) -> None:
        del self.gpu.devices[-1], self.uuids[-1]
        self.discovery.gpus, self.ad.detected, self.ad.advertised = self.ids(), self.ids(), self.ids()

    def take_last_gpu_offline(self) -> None:
        self.startd.configured_offline = self.ad.offline = self.ids()[-1:]
        self.ad.advertised = self.ids()[:-1]

    def start_without_gpus(self) -> None:
        self.ad.detected, self.ad.advertised, self.ad.jobs = [], [], []

    def crash_discovery(self) -> None:
        self.start_without_gpus()
        self.discovery.gpus, self.discovery.error = [], "was killed by signal 11 (Segmentation fault)"

    def close(self) -> None:
        self.startd.cordon = startd_model.Cordon("driver upgrade", _NOW)
        self.startd.reboot_required = True

    def lose_collector(self) -> None:
        self.ad.in_collector = None
        message, remedy = "The collector cannot be asked whether it lists this node.", "Check the central manager."
        self.startd.problems.append(Problem("collector_unreachable", message, remedy))


_MISHAPS: tuple[Callable[[Host], None] | None, ...] = (
    Host.lose_last_gpu,
    Host.take_last_gpu_offline,
    Host.crash_discovery,
    Host.close,
    None,
    Host.remove_last_gpu,
    Host.lose_collector,
    Host.start_without_gpus,
    lambda host: host.store_selftest(failing=1),
)


def fleet(size: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Names and results. One host in eleven has a mishap, and a larger fleet begins like a smaller one."""
    chance = random.Random(3)
    for number in range(size):
        name = f"gpu{number + 1:03}"
        host = Host(name, driver="550.163.01" if number % 9 == 0 else "570.133.20")
        if number % 7:
            host.store_selftest()
        if number % 11 == 0:
            struck = number + chance.randrange(11)
        if number == struck:
            mishap = _MISHAPS[number // 11 % len(_MISHAPS)]
            if mishap is None:
                yield name, {"unreachable": True, "msg": "ssh: No route to host"}
                continue
            mishap(host)
        yield name, host.result()
