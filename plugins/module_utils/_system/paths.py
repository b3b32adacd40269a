"""Where the collection's files live on a node. Root owns them all."""

from __future__ import annotations

from pathlib import Path

ROOT_CONFIG = Path("/etc/condor/condor_config")
CONFIG_D = Path("/etc/condor/config.d")
HOOK = CONFIG_D / "zz-gpufleet.conf"
CONFIG_DIR = Path("/etc/condor/gpufleet")
# Read early, so that a line of the site's beats it.
MASTER_SETTINGS = CONFIG_D / "00-gpufleet-master.conf"
NEEDRESTART = Path("/etc/needrestart/conf.d/gpufleet-htcondor.conf")

STATE_DIR = Path("/var/lib/gpufleet")
STATE = STATE_DIR / "state.json"
LOCK = STATE_DIR / "lock"
# There from just before the cordon's files change, or lost ones are put back, until the startd has read them.
UNLOADED = STATE_DIR / "unloaded"
CONFIG_COPIES = STATE_DIR / "config-copies.json"
# Downloads and builds take long, and the health check must not wait for them. Never taken before LOCK.
PACKAGE_LOCK = STATE_DIR / "package-lock"
SELFTEST = STATE_DIR / "selftest.json"
# Under /run, so that the reboot clears it.
REBOOTING = Path("/run/gpufleet-rebooting")
REBOOT_REQUIRED = Path("/run/reboot-required")
UPDATES = STATE_DIR / "updates.json"
UPDATE_FILES = STATE_DIR / "updates"
STEPS = STATE_DIR / "steps.json"
# Beside STATE_DIR, since it must outlast a removal until that turn's last hook has run.
TURN = Path("/var/lib/gpufleet-turn.json")
GPUS = STATE_DIR / "gpus.json"
GPU_HISTORY = STATE_DIR / "gpu-history.json"
GPU_CARE = STATE_DIR / "gpu-care.json"
ORIGINALS = STATE_DIR / "originals"
HEALTH = Path("/run/gpufleet/health.json")
CHECK_RESULTS = HEALTH.with_name("checks")
BURN_INS = HEALTH.with_name("burn-in")
BULLETINS = HEALTH.with_name("bulletins")
GPU_USAGE = HEALTH.with_name("gpu-usage.json")

LIB_DIR = Path("/usr/local/lib/gpufleet")
# Holds everything that is started; its name in LIB_DIR is a link. SELinux labels files here bin_t and those there
# lib_t, and a unit that starts a lib_t file stays in systemd's own domain, which cannot open a GPU.
EXEC_DIR = Path("/usr/libexec/gpufleet")
# Exists only while a self-test runs. Not under /var or /tmp, where many sites forbid programs.
SELFTEST_ROOT = LIB_DIR / "selftest-root"
PROGRAMS = LIB_DIR / "programs"
GUARD = PROGRAMS / "gpufleet-discovery"
HEALTH_CHECK = PROGRAMS / "gpufleet-health"
HEALTH_PUBLISHER = PROGRAMS / "gpufleet-health-ad"
SITE_CHECK = PROGRAMS / "gpufleet-site-check"
BURN_IN = PROGRAMS / "gpufleet-burn-in"
HEALTH_TIMER = Path("/etc/systemd/system/gpufleet-health@.timer")
DOCKER_WRAPPER = PROGRAMS / "gpufleet-docker"
DRIVER_READY = PROGRAMS / "gpufleet-driver"
CDI_REFRESH = PROGRAMS / "gpufleet-cdi"
CDI_AT_BOOT = Path("/etc/systemd/system/condor.service.d/gpufleet-docker.conf")
MIG_RESTORE = PROGRAMS / "gpufleet-mig"
MIG_UNIT = Path("/etc/systemd/system/gpufleet-mig.service")
GPU_ENTER = PROGRAMS / "gpu-enter"
GPU_ENTER_ON_PATH = Path("/usr/local/bin/gpu-enter")
# Debian's HTCondor installs this library in one place and looks for it in the other.
SSH_LIBRARY = Path("/usr/lib/libgetpwnam.so")
SSH_LIBRARY_LINK = Path("/usr/lib/condor/libgetpwnam.so")
JOB_WRAPPER = LIB_DIR / "job-wrapper"
SESSION_START = LIB_DIR / "session-start"
SSHD_TEMPLATE = LIB_DIR / "sshd_config_template"
DRIVER_LINKS = LIB_DIR / "driver"
# Read first, so that it beats a CUDA toolkit's stub.
LINKER_CONFIG = Path("/etc/ld.so.conf.d/000-gpufleet.conf")
