# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the module of the same name, and explains a node whose Python cannot."""

from __future__ import annotations

from ..plugin_utils._run.first_contact import FirstContact


class ActionModule(FirstContact):
    pass
