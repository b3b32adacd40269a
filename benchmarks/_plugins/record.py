"""An SSH connection that stores each module's answer, for `replay`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ansible.plugins.connection import ssh
from ansible.plugins.loader import connection_loader

DOCUMENTATION = ssh.DOCUMENTATION.replace("name: ssh", "name: record", 1)


class Connection(ssh.Connection):  # type: ignore[misc]
    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> Any:
        answer = super().exec_command(cmd, in_data, sudoable)
        module = connection_loader.get("replay", class_only=True).module_in(in_data)
        Path(os.environ["REPLAY_FOLDER"], f"{module}.json").write_bytes(answer[1])
        return answer
