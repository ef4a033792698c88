"""Choosing the device to train on."""

import ctypes
import platform

import torch

from rubblescope.errors import UsageError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def prepare_device(index: int = 0) -> torch.device:
    """That CUDA device where there are any, else the CPU."""
    if torch.cuda.is_available():
        if index >= (count := torch.cuda.device_count()):
            raise UsageError(f"torchrun started more processes than this machine's {count} GPUs")
        torch.cuda.set_device(index)
        return torch.device("cuda", index)
    if platform.libc_ver()[0] == "glibc":
        # glibc hands every large tensor back to the kernel, and faults it in again on the next
        # step. Keeping the memory makes CPU training about a third faster.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
    return torch.device("cpu")
