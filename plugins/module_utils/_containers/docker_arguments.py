"""Reads the starter's Docker commands, and rewrites `create` to give a container its slot's GPUs and no others."""

from __future__ import annotations

from .locations import CDI_KIND, END_OF_SITE_OPTIONS

# The options whose value is a word of its own. A value may be the job's, so it is never read as an option.
_WITH_VALUE = frozenset(
    "-e --env --name --volume --device --gpus --workdir --user --group-add --hostname -p --pull --log-driver "  # noqa: SIM905
    "--security-opt".split()
)
# What the starter puts between the site's options and the image.
_AFTER_SITE_OPTIONS = ("--shm-size", "--entrypoint")
# How many names of images end the starter's other commands. It keeps even a refused name, to remove the image later.
_IMAGES_AT_END = {"pull": 1, "inspect": 1, "images": 1, "rmi": 1, "tag": 2}
_ASSIGNMENT = "_condor_assignedgpus"
_OUR_VARIABLES = (_ASSIGNMENT, "cuda_visible_devices", "nvidia_visible_devices")
_NO_GPU = "10000"  # HTCondor's own word for it
_SHORTEST_ID = 4

Option = tuple[str, ...]


class Refusal(Exception):  # noqa: N818
    """Becomes the job's hold reason. Not a Problem, since dataclasses take longer to import than the wrapper may."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(f"[{code}] {message} Remedy: {remedy}")
        self.code = code


def split_create(words: list[str]) -> tuple[list[Option], list[str]]:
    """Parts the words after `create` into the options of the starter and the site, and the rest."""
    options: list[Option] = []
    at = 0
    while words[at : at + 1] != [END_OF_SITE_OPTIONS]:
        if at >= len(words):
            message = f"DOCKER_EXTRA_ARGUMENTS on this node does not end with {END_OF_SITE_OPTIONS}."
            raise Refusal("docker_arguments_unknown", message, "The administrator runs the site playbook.")
        size = 2 if words[at] in _WITH_VALUE else 1
        options.append(tuple(words[at : at + size]))
        at += size
    image = at + 1
    for name in _AFTER_SITE_OPTIONS:
        image += 2 * (words[image : image + 1] == [name])
    _check_image("".join(words[image : image + 1]))
    return options, words[at:]


def check_images(verb: str, words: list[str]) -> None:
    """`words` are those after the verb."""
    for name in words[-_IMAGES_AT_END[verb] :] if verb in _IMAGES_AT_END else ():
        _check_image(name)


def container_of_exec(words: list[str]) -> str:
    """`words` are those after `exec`."""
    at = 0
    while words[at].startswith("-"):
        at += 2 if words[at] in _WITH_VALUE else 1
    return words[at]


def _check_image(name: str) -> None:
    # Docker would take such a name for an option, such as --device or --privileged.
    if not name or name.startswith("-"):
        raise Refusal("image_invalid", "The image's name is missing or starts with a dash.", "Correct docker_image.")


def assigned_ids(options: list[Option]) -> list[str]:
    """A job can set the variable itself in a slot without GPUs.

    It cannot make the starter pass /dev/nvidiactl, which it does, ahead of --workdir, exactly when the slot has some.
    """
    starters = options[: next((at for at, option in enumerate(options) if option[0] == "--workdir"), 0)]
    if ("--device", "/dev/nvidiactl") not in starters:
        return []
    # The starter spells the name as the site spells the resource, so another spelling is the job's.
    values = {option[1].partition("=")[2] for option in starters if _variable(option) == _ASSIGNMENT}
    ids = values.pop().replace(",", " ").split() if len(values) == 1 else []
    if not ids:
        message = "The slot has GPUs, but _CONDOR_AssignedGPUs is missing or given twice."
        raise Refusal("assignment_unclear", message, "Do not set that variable in the job's environment.")
    return ids


def resolve(ids: list[str], available: list[str]) -> list[str]:
    """The whole UUIDs behind short or long ids, in their order. A shared GPU may be assigned twice."""
    uuids = []
    for gpu_id in ids:
        wanted = _bare(gpu_id)
        fitting = [uuid for uuid in available if _bare(uuid).startswith(wanted)]
        if len(fitting) != 1 or len(wanted) < _SHORTEST_ID:
            raise unavailable(f"its CDI spec has no device {gpu_id[:60]}")
        uuids.append(fitting[0])
    return list(dict.fromkeys(uuids))


def unavailable(why: str) -> Refusal:
    remedy = "The administrator runs the site playbook on it; then release the job."
    return Refusal("gpu_not_supplied", f"This node cannot give the container its GPU: {why}.", remedy)


def with_gpus(options: list[Option], uuids: list[str]) -> list[str]:
    """UUIDs mean the same inside the container as outside, which indexes do not."""
    kept = [word for option in options if not _concerns_gpus(option) for word in option]
    visible = ",".join(uuids) or _NO_GPU
    # `void` keeps NVIDIA's runtime, where it is Docker's default, from adding what the image or the job asks for.
    variables = (f"CUDA_VISIBLE_DEVICES={visible}", f"_CONDOR_AssignedGPUs={visible}", "NVIDIA_VISIBLE_DEVICES=void")
    return [
        *kept,
        *(word for variable in variables for word in ("-e", variable)),
        *(word for uuid in uuids for word in ("--device", f"{CDI_KIND}={uuid}")),
    ]


def _concerns_gpus(option: Option) -> bool:
    name, _equals, value = "=".join(option).partition("=")
    if name == "--device":
        return value.startswith(("/dev/nvidia", "nvidia.com/", CDI_KIND))
    return name == "--gpus" or _variable(option) in _OUR_VARIABLES


def _variable(option: Option) -> str | None:
    name, _equals, value = "=".join(option).partition("=")
    return value.partition("=")[0].lower() if name in ("-e", "--env") else None


def _bare(gpu_id: str) -> str:
    return gpu_id.lower().removeprefix("gpu-").removeprefix("mig-")
