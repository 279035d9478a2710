"""Quotas, locks, and other processors."""

import fcntl
import os
import shutil
from pathlib import Path

import imgnet
import numpy as np
import pytest
import torch
from helpers import PREDICTORS, run
from imgnet._native import core

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/slurm/job:7/step\n",
            "sys/fs/cgroup/slurm/cpu.max": "800000 100000",
            "sys/fs/cgroup/slurm/job:7/cpu.max": "350000 100000",
            "sys/fs/cgroup/slurm/job:7/step/cpu.max": "max 100000",
            "sys/fs/cgroup/slurm/memory.max": "5000",
            "sys/fs/cgroup/slurm/job:7/memory.max": "max",
            "sys/fs/cgroup/other/cpu.max": "100000 100000",
        },
        {
            "proc/self/cgroup": "5:cpuset:/other\n4:memory:/docker/1\n3:cpu,cpuacct:/a/b\n",
            "sys/fs/cgroup/cpu/a/cpu.cfs_quota_us": "300000",
            "sys/fs/cgroup/cpu/a/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/cpu/a/b/cpu.cfs_quota_us": "-1",
            "sys/fs/cgroup/cpu/other/cpu.cfs_quota_us": "100000",
            "sys/fs/cgroup/cpu/other/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "5000",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_the_tightest_quota_above_the_process_counts(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert (core.core_quota("."), core.memory_quota(".")) == (3, 5000)


def test_a_run_is_locked_by_a_file_as_nfs_needs(photos):
    Path("out").mkdir()
    with Path("out/.imgnet-lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(imgnet.ImgnetError, match="another run is writing"):
            imgnet.train_cpp(photos, out="out", epochs=1)
    imgnet.train_cpp(photos, out="out", epochs=1)
    assert not list(Path("out").glob(".*"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("program", PREDICTORS)
def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(program, trained, photos):
    """These two make the driver refuse every kernel."""
    environment = os.environ | {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"}
    result = run(*PREDICTORS[program], trained.path, photos, env=environment)
    assert result.returncode == 0, result.stderr
    assert "using the CPU" in result.stderr


@pytest.mark.skipif(
    not (shutil.which("aarch64-linux-gnu-g++") and shutil.which("qemu-aarch64")),
    reason="no cross compiler or qemu",
)
def test_neon_gives_what_the_kernels_are_defined_to():
    flags = "-std=c++20 -O3 -ffp-contract=fast -fno-math-errno -fno-trapping-math -static"
    flags += " -DIMGNET_ISA=generic -DIMGNET_LANES=4"
    sources = ROOT / "csrc/kernels/simd/table.cpp", ROOT / "tests/kernel_errors.cpp"
    built = run("aarch64-linux-gnu-g++", *flags.split(), f"-I{ROOT / 'csrc'}", *sources, "-o", "errors")
    assert built.returncode == 0, built.stderr
    errors = dict(line.split() for line in run("qemu-aarch64", "errors").stdout.splitlines())
    assert len(errors) == 12
    for name, error in errors.items():
        assert np.float32(error) < (0.03 if "int8" in name else 1e-3 if "int16" in name else 1e-5), name
