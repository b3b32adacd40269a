# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: pool
short_description: Hosts and groups from an HTCondor collector
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Lists the GPU nodes that the collector knows. The name of the file must end in C(pool.yml) or C(pool.yaml).
  - Every host is in C(pool_gpu_nodes), and in C(pool_model_MODEL) and C(pool_driver_VERSION). It may also be in
    C(pool_closed), C(pool_failed) and C(pool_gpu_out).
  - Its variables are C(pool_machine), C(pool_address), C(pool_models), C(pool_gpus), C(pool_driver), C(pool_htcondor),
    C(pool_closed_reason), C(pool_failure), C(pool_gpus_out) and C(pool_ad). Text from an ad is never templated.
  - It fails if the collector is down, refuses to answer, or lists no GPU node.
notes:
  - A dead node is absent from the collector. With this plugin as the only inventory, a rollout does not count such a
    node against C(gpufleet_max_unavailable), and loses a node that is down for its own reboot. So keep
    C(gpu_nodes) in a static inventory, and use these groups with C(--limit).
requirements:
  - C(condor_status) and C(bash), on the controller or where O(remote_shell) leads.
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
    choices: [gpufleet.htcondor.pool]
  pool:
    description: The collector, as C(condor_status -pool) takes it. By default, the one in HTCondor's configuration.
    type: str
  remote_shell:
    description: A command that runs its last argument on a host of the pool, such as C([ssh, ap.example.org]).
    type: list
    elements: str
    default: []
  constraint:
    description: A ClassAd expression that a node's slots must meet.
    type: str
  attributes:
    description: Further attributes of the machine ad, which each host gets in C(pool_ad).
    type: list
    elements: str
    default: []
  short_names:
    description: Whether to drop the domain from the hosts' names, as your other inventory may do.
    type: bool
    default: false
"""

EXAMPLES = r"""
# inventory/pool.yml
plugin: gpufleet.htcondor.pool
remote_shell: [ssh, ap.example.org]
attributes: [Rack]
keyed_groups:
  - key: pool_ad.Rack
    prefix: rack
compose:
  is_old: pool_htcondor is version('24.0', '<')
"""

import json
import re
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils._system.errors import Failure
from ..plugin_utils._status.inventory import Source, groups_of, host_names, list_hosts


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):  # type: ignore[misc]
    NAME = "gpufleet.htcondor.pool"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path) and re.search(r"pool\.ya?ml$", path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        try:
            listed = self._listed(self.get_cache_key(path), cache)
        except Failure as failure:
            raise AnsibleParserError(str(failure)) from None
        names = host_names([variables["pool_machine"] for variables in listed], self.get_option("short_names"))
        for variables in listed:
            if name := names.get(variables["pool_machine"]):
                self._add(name, wrap_var(variables))
            else:
                self.display.warning(f"The collector lists {variables['pool_machine']!r}, which is no host name.")

    def _listed(self, key: str, may_read: bool) -> list[dict[str, Any]]:
        keeps = self.get_option("cache")
        # As one string, so that the cache's own encoding cannot mark any of it as a template.
        text = self._cache.get(key) if keeps and may_read else None
        if text is None:
            text = json.dumps(list_hosts(Source(*map(self.get_option, Source._fields))))
            if keeps:
                self._cache[key] = text
        listed: list[dict[str, Any]] = json.loads(text)
        return listed

    def _add(self, name: str, variables: dict[str, Any]) -> None:
        self.inventory.add_host(name)
        for group in groups_of(variables):
            self.inventory.add_child(self.inventory.add_group(group), name)
        for variable, value in variables.items():
            self.inventory.set_variable(name, variable, value)
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict)
