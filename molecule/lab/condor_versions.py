"""Later versions of HTCondor in a repository of the site's. They are the node's own package under other numbers."""

from __future__ import annotations

import re

from .node import Node

_UNPACK = """
set -e
apt-get update
mkdir -p /opt/repo && cd /opt/repo
[ -d original ] || { apt-get download condor && dpkg-deb --raw-extract condor_*.deb original && rm condor_*.deb; }
"""
_BUILD = r"""
cp -a original tree
sed -i 's/^Version: .*/Version: {version}-1/' tree/DEBIAN/control
(cd tree; {edit})
dpkg-deb -Znone --build tree {version}.deb && rm -r tree
dpkg-deb --field {version}.deb >> Packages
printf 'Filename: ./%s\nSize: %s\n' {version}.deb $(stat -c %s {version}.deb) >> Packages
printf 'SHA256: %.64s\n\n' "$(sha256sum {version}.deb)" >> Packages
echo 'deb [trusted=yes] copy:/opt/repo ./' > /etc/apt/sources.list.d/site.list
"""


def publish(node: Node, later_by: int, edit: str = "true") -> str:
    """Returns the version. `edit` is a shell command that runs in the unpacked package."""
    major, minor, patch = node.htcondor
    version = f"{major}.{minor}.{patch + later_by}"
    node.run(_UNPACK + _BUILD.format(version=version, edit=edit))
    return version


def installed(node: Node) -> str:
    """Such as `hi 25.0.3` for a package that is held and installed."""
    shown = node.run("dpkg-query -W -f '${db:Status-Abbrev}${Version}' condor").stdout
    return re.split("[-+]", shown)[0]
