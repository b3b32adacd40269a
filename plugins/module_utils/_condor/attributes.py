"""The collection's machine-ad attributes. Their names are public."""

from __future__ import annotations

# Printed by the discovery guard, so they describe the startd's start.
DISCOVERY = "GPUFleetDiscovery"
DISCOVERY_CODE = "GPUFleetDiscoveryCode"
DISCOVERY_PROBLEM = "GPUFleetDiscoveryProblem"
DISCOVERY_REMEDY = "GPUFleetDiscoveryRemedy"
STARTED_WITH = "GPUFleetStartedWith"

# Set in configuration, so they describe the last reconfig.
CONFIGURED_WITH = "GPUFleetConfiguredWith"
CORDONED = "GPUFleetCordoned"
CORDON_REASON = "GPUFleetCordonReason"
CORDON_SINCE = "GPUFleetCordonSince"
CORDONED_BY = "GPUFleetCordonedBy"
# Its values.
ADMINISTRATOR, MAINTENANCE, SETUP = "administrator", "maintenance", "setup"
BACKFILLING = "GPUFleetBackfilling"
FILLING = "GPUFleetFilling"
# Until the first has passed, no job starts that could run past the second.
DEADLINE = "GPUFleetDeadline"
JOBS_END_BY = "GPUFleetJobsEndBy"
FAILURE = "GPUFleetFailure"
# Lists, with one item for each GPU that is out of service.
OFFLINE_GPUS = "GPUFleetOfflineGPUs"
OFFLINE_BY = "GPUFleetOfflineBy"
OFFLINE_REASONS = "GPUFleetOfflineReasons"
OFFLINE_CODES = "GPUFleetOfflineCodes"
OFFLINE_SINCE = "GPUFleetOfflineSince"
OFFLINE_STAMP = "GPUFleetOfflineStamp"

# Published by a startd cron job, from the health check's last verdict.
HEALTH = "GPUFleetHealth"
HEALTH_CODE = "GPUFleetHealthCode"
HEALTH_PROBLEM = "GPUFleetHealthProblem"
HEALTH_VALID_UNTIL = "GPUFleetHealthValidUntil"
# By the same job, from the kernel, so that it follows a driver that someone else has changed.
DRIVER_VERSION = "GPUFleetDriverVersion"
# By the same job, from `bulletins`. The first two are lists, with an item for each GPU that the node should offer.
GPUS = "GPUFleetGPUs"
GPU_MODELS = "GPUFleetGPUModels"
IDLE_SECONDS = "GPUFleetIdleSeconds"
ROLLOUT = "GPUFleetRollout"
