"""A connection that answers every module with a stored result, so that one machine can stand in for thousands."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import local

DOCUMENTATION = """
name: replay
short_description: Answer with the file HOST.json in $REPLAY_FOLDER, or else with MODULE.json
description: For benchmarks and tests.
author: gpufleet.htcondor maintainers (@gpufleet)
"""


class Connection(local.Connection):  # type: ignore[misc]
    transport = "replay"

    def is_pipelining_enabled(self, wrap_async: bool = False) -> bool:  # noqa: ARG002
        return True

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        return True if option == "pipelining" else super().get_option(option, hostvars)

    @staticmethod
    def module_in(payload: bytes | None) -> str:
        found = re.search(rb"htcondor\.plugins\.modules\.(\w+)", payload or b"")
        return found[1].decode() if found else "other"

    def exec_command(self, _command: str, in_data: bytes | None = None, **_options: Any) -> tuple[int, bytes, bytes]:
        own = Path(os.environ["REPLAY_FOLDER"], f"{self._play_context.remote_addr}.json")
        stored = (own if own.exists() else own.with_stem(self.module_in(in_data))).read_bytes()
        if stored.startswith(b'{"unreachable"'):
            raise AnsibleConnectionFailure(json.loads(stored)["msg"])
        return 0, stored, b""
