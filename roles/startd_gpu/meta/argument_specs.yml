---
argument_specs:
  main:
    short_description: Make the startd advertise exactly the GPUs that the node has
    description:
      - Installs the discovery guard, C(pynvml) and the C(libcuda.so) link, and the startd's GPU configuration.
      - Installs the health check, which takes bad GPUs out of service with no controller involved.
      - Sets scheduling policies, sized from each node's own hardware. They combine with the site's own C(START).
      - Never edits a site's files. It overrides what is wrong in them, or fails naming the file and line.
    options:
      startd_gpu_enabled:
        description: Whether the node offers its GPUs. With V(false) it advertises none, and its ad says why.
        type: bool
        default: true
      startd_gpu_attributes:
        description:
          - Attributes for the machine ad. Values are text, numbers, booleans or lists of those, never expressions.
        type: dict
        default: {}
      startd_gpu_layout:
        description:
          - How the node is cut into slots. Unset, the site's own slot types stay; without any, there is one
            partitionable slot.
        type: str
        choices: [partitionable, gpu_and_cpu, per_gpu, per_model]
      startd_gpu_reserve_cpus:
        description:
          - The CPUs that are kept for each free GPU, such as V(4), or the share of the node that is kept for all of
            them, such as V(50%). In the layouts V(gpu_and_cpu) and V(per_gpu) it is the size of the GPU slots.
        type: str
      startd_gpu_reserve_memory:
        description: The same for memory, such as V(16G) or V(50%). A bare number is MiB.
        type: str
      startd_gpu_admission:
        description: Which jobs start. With V(gpu_jobs_preferred), a CPU job is evicted for a GPU job that needs its room.
        type: str
        choices: [all, gpu_jobs_only, gpu_jobs_preferred]
        default: all
      startd_gpu_share:
        description: Jobs for each GPU, whose advertised memory is divided among them. HTCondor 23.8.1 to 24.0.0 cannot.
        type: int
        default: 1
      startd_gpu_exclude:
        description: GPUs that no job gets, each by UUID, PCI address, serial number or words of its model. In text, put commas between models.
        type: list
        elements: str
        default: []
      startd_gpu_owner_users:
        description: Users who come first, as V(alice) or V(alice@example.org). Other jobs are evicted for theirs.
        type: list
        elements: str
        default: []
      startd_gpu_owner_groups:
        description: Accounting groups that come first, with their subgroups.
        type: list
        elements: str
        default: []
      startd_gpu_grace:
        description: How long a job runs before it can be made to give way, in seconds or like V(30m).
        type: str
        default: "0"
      startd_gpu_runtime_default:
        description: How long a job that asks for no time may run before it is held, in seconds or like V(12h).
        type: str
      startd_gpu_runtime_max:
        description: The most that a job may ask for. One that asks for more does not start here.
        type: str
      startd_gpu_interactive_runtime_default:
        description: In place of O(startd_gpu_runtime_default), for interactive jobs.
        type: str
      startd_gpu_interactive_runtime_max:
        description: In place of O(startd_gpu_runtime_max), for interactive jobs.
        type: str
      startd_gpu_runtime_attribute:
        description: The job attribute that asks for a run time, in seconds.
        type: str
        default: MaxRuntime
      startd_gpu_idle_limit:
        description:
          - How long a job may leave all its GPUs unused before it is held, like V(2h). It must be at least ten periods
            of the health check. Jobs that began before it was set are spared, as are jobs whose usage is unknown.
        type: raw
      startd_gpu_metrics_dir:
        description: The folder of node_exporter's textfile collector. Each health check writes C(gpufleet.prom) there.
        type: str
      startd_gpu_monitoring:
        description:
          - Whether HTCondor's GPU monitor puts each job's GPU usage in its ad. Unset, it does unless the site sets up the
            job's GPU environment itself and has no monitor.
        type: bool
      startd_gpu_extra_properties:
        description: Whether discovery adds properties such as C(ClockMhz). Unset, as the site's configuration has it.
        type: bool
      startd_gpu_flat_attributes:
        description:
          - Whether slots also have C(CUDACapability) and the other flat attributes that older submit files name. Unset,
            a site's C(-not-nested) stays in force.
        type: bool
      startd_gpu_config:
        description: Configuration lines, as text or a list. They are read as the last of the site's own.
        type: raw
        default: ""
      startd_gpu_discovery_args:
        description:
          - Arguments for C(condor_gpu_discovery) beside C(-properties -uuid), one word an item. By default, those that
            the site's own configuration gives it.
        type: list
        elements: str
      startd_gpu_discovery_timeout:
        description: The time that the guard allows discovery, and each of its own looks at the driver, in seconds or like V(5m).
        type: raw
        default: 120
      startd_gpu_health:
        description:
          - Whether a timer on the node takes bad GPUs out of service, and closes the node to GPU jobs while its driver
            fails or the check does not finish.
        type: bool
        default: true
      startd_gpu_health_period:
        description: The time between health checks, from 5 seconds to V(10m). A check's result counts for two periods.
        type: raw
        default: 60
      startd_gpu_health_checks:
        description:
          - The site's own health checks. Each has a C(name) and a C(command), which runs as root and must exit with 0.
          - With C(scope) V(gpu) it runs for each card and fails that card, and otherwise it fails the node. It may have
            a C(timeout), 30 seconds by default, and C(every), which is by default the period of the health check.
        type: raw
        default: []
      startd_gpu_pip_index_url:
        description: The index from which pip gets C(nvidia-ml-py). By default the node's own pip settings apply.
        type: str
      startd_gpu_pynvml_package:
        description:
          - A distribution package to get C(pynvml) from, instead of pip. Debian's C(python3-pynvml) pulls in Debian's
            driver libraries, so it suits only nodes with Debian's driver.
        type: str
