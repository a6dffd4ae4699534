"""Choosing the device and the precision on the machine that trains."""

import ctypes
import platform

import torch

from .base import Runtime

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def cpu_has_bfloat16() -> bool:
    """Only native support counts: emulated bfloat16 is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def keep_freed_memory() -> None:
    """glibc hands a step's arrays back to the system, and faulting them in again can take a third of the next."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def prepare_runtime(seed: int, precision: str = "auto", gpu: bool = False, threads: int = 1) -> Runtime:
    """Seed torch and set its threads for one fit."""
    device = "cuda" if gpu and torch.cuda.is_available() else "cpu"
    if precision == "auto":
        precision = "bfloat16" if device == "cpu" and cpu_has_bfloat16() else "float32"
    keep_freed_memory()
    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    return Runtime(device, precision, seed)
