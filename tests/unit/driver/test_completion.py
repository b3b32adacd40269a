"""What is only missing beside a driver comes without a change to the driver."""

import types

from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver.request import Request, resolve_request
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.model import Installed, Offer

PRESENT = {
    "nvidia-dkms-580-server": "580.95.05-0ubuntu1",
    "nvidia-firmware-570-server-570.172.08": "570.172.08-0ubuntu1",
    "nvidia-modprobe": "550.54.14-1",
}


def test_headers_leave_the_remains_of_an_earlier_driver_alone():
    manager = types.SimpleNamespace(
        installed=lambda: {name: Installed(version) for name, version in PRESENT.items()},
        offers=lambda _names: {"nvidia-modprobe": [Offer("580.95.05-1", "")], "headers": [Offer("6.8.0-45", "")]},
    )
    request = Request("580.95.05", "nvidia-dkms-580-server", [], [], [["6.8.0-45-generic", "headers"]])
    wish = resolve_request(request, manager, []).wish
    assert (wish.install, wish.remove) == ({**PRESENT, "headers": None}, [])
