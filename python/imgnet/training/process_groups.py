"""The processes that torchrun starts, as a group for the core."""

import atexit
import os

import torch
from torch import distributed
from torch.distributed.rendezvous import rendezvous

from imgnet._native import core


def join(device: str) -> tuple[core.ProcessGroup, bool]:
    """This process's group, and whether it leads it. The program's own process group, if any, is used."""
    if (
        not distributed.is_initialized()
        and int(os.environ.get("WORLD_SIZE", 1)) > 1
        and "MASTER_ADDR" in os.environ
    ):
        _make_group(device != "cpu" and torch.cuda.is_available())
    if not distributed.is_initialized() or distributed.group.WORLD is None:
        return core.ProcessGroup(), True
    rank = distributed.get_rank()
    return core.ProcessGroup(
        distributed.group.WORLD.group_name, rank, distributed.get_world_size()
    ), rank == 0


def restarts() -> int:
    """How often torchrun has started this job again."""
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))


def _make_group(on_gpu: bool) -> None:
    if on_gpu:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    # NCCL cannot serve processes that share a GPU.
    gpu_each = on_gpu and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) <= torch.cuda.device_count()
    store, rank, size = next(rendezvous("env://"))
    # torchrun's store keeps dead processes' addresses. Only on one machine do all count restarts alike.
    if os.environ.get("LOCAL_WORLD_SIZE") == str(size):
        store = distributed.PrefixStore(f"attempt-{restarts()}", store)  # type: ignore[attr-defined]
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if gpu_each else "gloo", store=store, rank=rank, world_size=size
    )
    atexit.register(_leave)


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
