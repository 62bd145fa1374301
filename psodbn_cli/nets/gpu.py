"""Whether torch can train on a GPU here, and what to install if it cannot."""

import platform
import shutil

import torch

from psodbn_cli.errors import InputError

_BUILDS = "https://pytorch.org/get-started/locally"


def has_gpu() -> bool:
    """Tell whether the machine has an NVIDIA GPU, even one that torch cannot use."""
    return torch.cuda.is_available() or shutil.which("nvidia-smi") is not None


def gpu_problem() -> str | None:
    """Return what keeps torch from using a GPU and how to mend it, or None if nothing does."""
    build = f"torch {torch.__version__}"
    if not torch.cuda.is_available():
        unseen = f"torch sees no CUDA GPU on {platform.node()}."
        if not has_gpu():
            return unseen
        if torch.version.cuda is None:
            return (
                f"{unseen} {build} is built for the CPU only, as pip's default for Windows is. "
                f"Run `pip uninstall torch`, then install a CUDA build from {_BUILDS}."
            )
        return f"{unseen} {build} needs an NVIDIA driver that supports CUDA {torch.version.cuda}."
    try:  # torch calls a GPU available even if it has no kernels for it
        (torch.ones(1, device="cuda") + 1).cpu()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            return f"the GPU cannot be used ({str(error).strip().splitlines()[0]})."
        major, minor = torch.cuda.get_device_capability(0)
        return (
            f"{build} has no kernels for the {torch.cuda.get_device_name(0)} (sm_{major}{minor}), "
            f"only for {', '.join(torch.cuda.get_arch_list())}. Run `pip uninstall torch`, then "
            f"install a build from {_BUILDS}: for a newer CUDA if the GPU is newer than those, "
            "for an older one if it is older."
        )
    return None


def require_gpu() -> None:
    if problem := gpu_problem():
        raise InputError(f"--device cuda: {problem} To train without it, use --device cpu.")
