"""The device and precision that this machine runs models with, found without importing torch."""

import ctypes
import os
from dataclasses import dataclass
from importlib.metadata import version

from nodelore.configs.fields import setting


@dataclass(frozen=True)
class Compute:
    device: str = "cpu"
    bf16: bool = False  # torch's matrix products run in bfloat16
    int8: bool = False  # frozen encoders run in int8
    threads: int = setting(1, "CPU threads.", keyed=False)


def find_compute(device: str = "auto", precision: str = "auto", threads: int | None = None) -> Compute:
    """Pick the fastest path that the hardware has."""
    from numpy._core._multiarray_umath import __cpu_features__ as cpu

    if device == "auto":
        device = "cuda" if has_cuda() else "cpu"
    tuned, on_cpu = precision == "auto", device == "cpu"
    bf16 = cpu.get("AVX512BF16", False) if on_cpu else device.startswith("cuda")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Compute(device, bf16=tuned and bf16, int8=tuned and on_cpu, threads=threads or cores or 1)


def has_cuda() -> bool:
    """Whether the driver sees a GPU that the installed torch can use."""
    build = version("torch")
    if "+cpu" in build or (os.name == "nt" and "+cu" not in build):
        return False
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0
