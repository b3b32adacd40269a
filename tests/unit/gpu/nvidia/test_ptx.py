"""The emulator interprets our kernels leniently, so NVIDIA's assembler has the last word."""

import subprocess

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._burn_in import load
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.probe import PTX


@pytest.mark.parametrize(("text", "name"), [(PTX, b"fill"), (load.PTX, b"check")], ids=["self-test", "burn-in"])
def test_the_kernel_assembles_for_every_architecture(ptxas, tmp_path, text, name):
    source = tmp_path / "kernel.ptx"
    source.write_bytes(text)
    architectures = subprocess.check_output([ptxas, "--list-arch"], text=True).split()
    assert "90" in architectures
    for architecture in architectures:
        binary = tmp_path / f"{architecture}.cubin"
        command = [ptxas, "--warning-as-error", f"--gpu-name=sm_{architecture}", "--output-file", binary, source]
        subprocess.run(command, check=True)
        assert b".text." + name in binary.read_bytes()
