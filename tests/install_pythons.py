"""Installs each line of pythons.txt into FOLDER/<name>: a Python from conda-forge, and what pip is to add to it."""

from __future__ import annotations

import argparse
import asyncio
import os
import shutil
import subprocess
from pathlib import Path

import rattler

LINES = Path(__file__).with_name("pythons.txt").read_text().splitlines()


async def install_pythons(folder: Path) -> None:
    channel = os.environ.get("GPUFLEET_CONDA_CHANNEL", "conda-forge")
    gateway = rattler.Gateway(cache_dir=folder / ".index")
    for name, python, *requirements in (line.split() for line in LINES if not line.startswith("#")):
        print("Installing", python, *requirements, flush=True)
        prefix = folder / name
        shutil.rmtree(prefix, ignore_errors=True)
        records = await rattler.solve(
            [channel], [python, "pip"], gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, cache_dir=folder / ".packages", show_progress=False)
        if requirements:
            pip = [str(prefix / "bin/python"), "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
            subprocess.run([*pip, "--no-compile", *requirements], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    asyncio.run(install_pythons(parser.parse_args().folder))
