"""Debian's node_exporter on some nodes, and its Prometheus on the first of them, with the shipped alert rules."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from . import paths
from .node import Node

SHIPPED = paths.CHECKOUT / "examples/monitoring"
RULES = "/etc/prometheus/gpufleet.rules.yml"

_INSTALL = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends"
_FETCH = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"


@dataclass(frozen=True)
class Prometheus:
    server: Node

    @classmethod
    def start(cls, nodes: Sequence[Node]) -> Prometheus:
        for node in nodes:
            node.run(f"{_INSTALL} prometheus-node-exporter {'prometheus promtool' if node == nodes[0] else ''}")
            node.run("systemctl start prometheus-node-exporter")
        targets = [{"targets": [f"{node.name}:9100"], "labels": {"instance": node.name}} for node in nodes]
        settings = {
            "global": {"scrape_interval": "3s", "evaluation_interval": "3s"},
            "rule_files": [RULES],
            "scrape_configs": [{"job_name": "node", "params": {"collect[]": ["textfile"]}, "static_configs": targets}],
        }
        nodes[0].write(RULES, (SHIPPED / "gpufleet.rules.yml").read_text())
        nodes[0].write("/etc/prometheus/prometheus.yml", json.dumps(settings))
        nodes[0].run("systemctl restart prometheus")
        return cls(nodes[0])

    def query(self, expression: str) -> list[dict[str, Any]]:
        """The labels of each series, with its `value`. Raises if Prometheus rejects the expression."""
        url = f"http://127.0.0.1:9090/api/v1/query?{urlencode({'query': expression})}"
        answer = json.loads(self.server.run(shlex.join(["python3", "-c", _FETCH, url])).stdout)
        return [{**series["metric"], "value": float(series["value"][1])} for series in answer["data"]["result"]]
