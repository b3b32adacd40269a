"""What a node remembers of its cards, and how an administrator may name them."""

import json
from dataclasses import asdict, replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, GpuReport, Mig, MigInstance
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import gpu_record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_names import find_gpu
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import Outage, offline_ids, remember
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure

A, B, NEW = (f"GPU-{start}-1111-2222-3333-444444444444" for start in ("c659279d", "c6590000", "eeeeeeee"))
SLICES = ["MIG-aaaa1111-0", "MIG-bbbb2222-0"]
FIRST = Device(A, "A100", pci_address="0000:1a:00.0", index=0, minor=3, serial="1320921", healthy=True)
SECOND = Device(B, "A100", pci_address="0000:1b:00.0", index=1, minor=0, healthy=True)
SECOND.mig = Mig(True, [MigInstance(uuid) for uuid in SLICES])
OUT = Outage("administrator", "fan", 5)


def node(*devices):
    return GpuReport(devices=list(devices))


def both():
    return remember([], node(FIRST, SECOND), 1)


def named(name, hardware):
    gpu = find_gpu(name, remember(both(), hardware, 2), hardware)
    return gpu.instance or gpu.card.uuid


LASTING_NAMES = [
    *(A, A.upper(), A.lower(), "GPU-c659279d", "gpu-C659279D", "c659279d", f" {A}\n", "1320921"),
    *("0000:1a:00.0", "00000000:1A:00.0", "1a:00.0", "PCI:0000:1a:00"),
]


@pytest.mark.parametrize("name", [*LASTING_NAMES, "0", "CUDA0", "/dev/nvidia3"])
def test_every_spelling_names_the_same_gpu(name):
    assert named(name, node(FIRST, SECOND)) == A


@pytest.mark.parametrize("name", LASTING_NAMES)
@pytest.mark.parametrize("left", [[], [Device(pci_address=FIRST.pci_address)]], ids=["vanished", "lost"])
def test_a_card_that_no_longer_answers_keeps_its_names(name, left):
    assert named(name, node(*left, SECOND)) == A


def test_a_slice_has_a_name_of_its_own():
    assert named("mig-BBBB2222", node(FIRST, SECOND)) == SLICES[1]


@pytest.mark.parametrize("name", ["", "GPU-", "c65", "7", "0001:1a:00.0", "0000:1a:00.1", NEW, f"{A} {B}", "$(x)\n"])
def test_an_unknown_name_lists_the_gpus(name):
    with pytest.raises(Failure, match=rf"gpu_unknown.*{A} \(A100, at 0000:1a:00.0, serial 1320921\).*{SLICES[1]}"):
        named(name, node(FIRST, SECOND))


def test_a_name_that_fits_two_takes_neither():
    with pytest.raises(Failure, match="gpu_ambiguous"):
        named("GPU-c659", node(FIRST, SECOND))


def test_a_card_takes_its_slices_with_it_also_those_of_a_later_layout():
    cards = [both()[1].with_outage(OUT)]
    assert offline_ids(cards) == [B, *SLICES]
    cut_anew = replace(SECOND, mig=Mig(True, [MigInstance("MIG-cccc3333-0")]))
    assert offline_ids(remember(cards, node(cut_anew), 9)) == [B, *SLICES, "MIG-cccc3333-0"]
    assert offline_ids([both()[1].with_outage(replace(OUT, instance=SLICES[0]))]) == SLICES[:1]


def test_a_new_card_in_the_place_of_an_old_one_is_in_service():
    (card,) = remember([both()[0].with_outage(OUT)], node(replace(FIRST, uuid=NEW, serial="7")), 9)
    assert (card.uuid, card.serial, card.outages, card.cleared_at) == (NEW, "7", [], 9)


def test_a_neighbour_that_moves_into_the_address_of_a_vanished_card_replaces_nothing():
    first, second = both()
    hardware = node(replace(SECOND, pci_address=FIRST.pci_address))
    cards = remember([first.with_outage(OUT), second], hardware, 9)
    assert offline_ids(cards) == [A]
    assert {card.uuid: bool(card.device_in(hardware)) for card in cards} == {A: False, B: True}


def test_a_card_that_was_taken_out_nameless_stays_out_when_it_tells_its_name():
    (card,) = remember([], node(Device(pci_address=FIRST.pci_address)), 1)
    assert offline_ids(remember([card.with_outage(OUT)], node(FIRST), 2)) == [A]


def test_a_card_that_moved_while_the_driver_was_down_is_not_counted_twice():
    cards = remember(both()[:1], node(Device(pci_address="0000:2a:00.0")), 2)
    (card,) = remember(cards, node(replace(FIRST, pci_address="0000:2a:00.0")), 3)
    assert (card.uuid, card.pci_address) == (A, "0000:2a:00.0")


def test_the_record_reads_back_and_a_bad_one_is_never_taken_for_empty():
    cards = [card.with_outage(OUT) for card in both()]
    assert gpu_record.parse(json.dumps({"version": 1, "cards": list(map(asdict, cards))})) == cards
    for text in ("", "[]", '{"version": 1}', '{"version": 1, "cards": [{"uuid": 1}]}'):
        with pytest.raises(Failure, match="state_damaged"):
            gpu_record.parse(text)
    with pytest.raises(Failure, match="state_unknown_version"):
        gpu_record.parse('{"version": 2}')
