"""The device and precision that this machine runs models with, found without importing torch."""

import ctypes
import os
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from nodelore.configs.fields import setting
from nodelore.errors import InputError


@dataclass(frozen=True)
class Compute:
    device: str = "cpu"
    bf16: bool = False  # torch's matrix products run in bfloat16
    int8: bool = False  # frozen encoders run in int8
    threads: int = setting(1, "CPU threads.", keyed=False)


def find_compute(device: str = "auto", precision: str = "auto", threads: int | None = None) -> Compute:
    """Pick the fastest path that the hardware has."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"There is no device {device!r}. Choose auto, cpu, cuda or cuda:N.")
    if device.startswith("cuda") and not has_cuda():
        raise InputError("torch can use no GPU here. Check the driver and torch's build, or use --device cpu.")
    if device == "auto":
        device = "cuda" if has_cuda() else "cpu"
    tuned, on_cpu = precision == "auto", device == "cpu"
    bf16 = not on_cpu or cpu_has("AVX512BF16")
    return Compute(device, bf16=tuned and bf16, int8=tuned and on_cpu, threads=threads or cores())


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_has(feature: str) -> bool:
    from numpy._core._multiarray_umath import __cpu_features__

    return bool(__cpu_features__.get(feature))


@cache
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
