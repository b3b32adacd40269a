"""Hands the modules that one run of Ansible has packed to the next. Packing takes half a second a module."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from ansible import constants
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "shared_payloads"

    def __init__(self) -> None:
        super().__init__()
        self._own = Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache")
        self._shared = Path(os.environ["GPUFLEET_LAB_PAYLOADS"])
        for folder in (self._own, self._shared):
            folder.mkdir(parents=True, exist_ok=True)
        for payload in self._shared.iterdir():
            (self._own / payload.name).symlink_to(payload)

    def v2_playbook_on_stats(self, stats: object) -> None:  # noqa: ARG002
        for payload in self._own.iterdir():
            if not payload.is_symlink() and not payload.name.endswith((".lock", "-part")):
                # In one step, since other runs are reading the folder.
                with tempfile.TemporaryDirectory(dir=self._shared.parent) as folder:
                    Path(shutil.copy(payload, folder)).replace(self._shared / payload.name)
