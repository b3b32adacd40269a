"""The emulator interprets the self-test's kernel leniently, so NVIDIA's assembler has the last word."""

import subprocess

from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.probe import PTX


def test_the_kernel_assembles_for_every_architecture(ptxas, tmp_path):
    source = tmp_path / "kernel.ptx"
    source.write_bytes(PTX)
    architectures = subprocess.check_output([ptxas, "--list-arch"], text=True).split()
    assert "90" in architectures
    for architecture in architectures:
        binary = tmp_path / f"{architecture}.cubin"
        command = [ptxas, "--warning-as-error", f"--gpu-name=sm_{architecture}", "--output-file", binary, source]
        subprocess.run(command, check=True)
        assert b".text.fill" in binary.read_bytes()
