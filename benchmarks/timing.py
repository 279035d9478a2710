"""What the benchmarks share."""

import contextlib
import io
import time
from collections.abc import Callable
from pathlib import Path

import torch

Work = Callable[[], object]


def seconds(work: Work) -> float:
    """What it prints is dropped."""
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def has_native_bf16(device: str = "cpu") -> bool:
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return (
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    )
