"""Takes over the sessions of condor_ssh_to_job that HTCondor's own script would put in the wrong place.

Older starters open an Apptainer job's shell outside the job's cgroup, where every device opens. Newer ones send every
command into the container, which has neither gpu-enter nor the node's sftp-server, and lose its exit status.
"""

from __future__ import annotations

import re

from ....module_utils._maintenance import config_files
from ....module_utils._system import paths

SCRIPT = f"""#!/bin/bash
{config_files.HEADER}# The arguments: HTCondor's session script, and the job's environment in a folder of its scratch.
scratch=${{2%/*/*}}
in_container() {{ [ -S "$scratch/.docker_sock" ]; }}

command=$SSH_ORIGINAL_COMMAND
case $command in
"")
    in_container && {paths.GPU_ENTER} --can-join </dev/null >/dev/null 2>&1 || exec "$@"
    command="exec {paths.GPU_ENTER}"
    ;;
*{paths.GPU_ENTER.name}*) ;;
*/sftp-server* | "scp "*) in_container || exec "$@" ;;
*) exec "$@" ;;
esac

# The job's environment may have variables of these names.
set -- "$command" "$2" "$scratch"
. "$2"
PATH=$PATH:/bin:/usr/bin:{paths.GPU_ENTER_ON_PATH.parent}
cd "${{_CONDOR_JOB_IWD:-$3}}" 2>/dev/null || cd "$3"
# Under sshd, bash would read ~/.bashrc on top of the job's environment.
exec /bin/bash --norc -c "$1"
"""


def sshd_template(site_template: str | None) -> str | None:
    """None where there is no template, or the site's forces a command of its own."""
    if site_template is None or re.search(r"^\s*ForceCommand\b", site_template, re.IGNORECASE | re.MULTILINE):
        return None
    # What HTCondor's build leaves where it finds no such program, as in Debian's package of 25.14.1.
    mended = site_template.replace("SFTP_SERVER-NOTFOUND", "/usr/lib/openssh/sftp-server")
    return f"{config_files.HEADER}ForceCommand {paths.SESSION_START} _INSERT_FORCE_COMMAND_\n{mended}"
