# SPDX-License-Identifier: MIT
"""Times torch.distributed on shmemdev beside gloo. Run it under torchrun.

Usage: torch_calls.py [START-OF-A-FIGURE'S-NAME]...

A size is that of one rank's largest tensor. The two backends take turns, in one process for each
rank, and a figure is the median of its turns. Each call follows a write to its input, as in a
program, and the time that those writes take alone is subtracted.
"""
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator

import shmemdev
import torch
import torch.distributed as dist

Call = Callable[[dist.ProcessGroup], object]
TURNS = int(os.environ.get("BENCH_RUNS", 7))
TURN_SECONDS = 0.02
SIZES = {"8K": 8 << 10, "1M": 1 << 20, "64M": 64 << 20}


def other_calls(whole: torch.Tensor) -> dict[str, Call]:
    rank, size = dist.get_rank(), dist.get_world_size()
    other, block = whole.clone(), whole.chunk(size)[0].clone()
    blocks, others = ([block.clone() for _ in range(size)] for _ in range(2))
    at_root = blocks if rank == 0 else None

    def there_and_back(group: dist.ProcessGroup) -> None:
        for step in [dist.send, dist.recv][::-1 if rank % 2 else 1] * (rank ^ 1 < size):
            step(whole, rank ^ 1, group)

    return {
        "broadcast": lambda group: dist.broadcast(whole, 0, group),
        "reduce": lambda group: dist.reduce(whole, 0, group=group),
        "allgather": lambda group: dist.all_gather_single(other, whole[:len(block)], group),
        "allgatherlist": lambda group: dist.all_gather(blocks, block, group),
        "reducescatter": lambda group: dist.reduce_scatter_single(block, whole, group=group),
        "reducescatterlist": lambda group: dist.reduce_scatter(block, blocks, group=group),
        "alltoall": lambda group: dist.all_to_all_single(other, whole, group=group),
        "alltoalllist": lambda group: dist.all_to_all(others, blocks, group),
        "gather": lambda group: dist.gather(block, at_root, 0, group),
        "scatter": lambda group: dist.scatter(block, at_root, 0, group),
        "pingpong": there_and_back,
    }


def figures() -> Iterator[tuple[str, torch.Tensor, Call]]:
    yield "barrier", torch.empty(0), dist.barrier
    for label, size in SIZES.items():
        for dtype in torch.float32, torch.bfloat16:
            for memory, make in ("", torch.empty), ("_shared", shmemdev.empty):
                tensor = make(size // dtype.itemsize, dtype=dtype)
                yield (f"allreduce_{label}_{str(dtype)[6:]}{memory}", tensor,
                       lambda group: dist.all_reduce(tensor, group=group))
    for label, size in SIZES.items():
        tensor = torch.zeros(size // 4 // dist.get_world_size() * dist.get_world_size())
        for name, call in other_calls(tensor).items():
            yield f"{name}_{label}", tensor, call


def turn(tensor: torch.Tensor, call: Call, group: dist.ProcessGroup, calls: int) -> float:
    """The slowest rank's seconds for one call"""
    dist.barrier()
    began = time.perf_counter()
    for _ in range(calls):
        tensor.zero_()
        call(group)
    seconds = torch.tensor(time.perf_counter() - began)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return float(seconds) / calls


def measure(tensor: torch.Tensor, call: Call, groups: list[dist.ProcessGroup]) -> list[float]:
    for group in groups:
        turn(tensor, call, group, 1)
    calls = [int(TURN_SECONDS / turn(tensor, call, group, 2)) + 1 for group in groups]
    turns = [[turn(tensor, call, group, count) for group, count in zip(groups, calls)]
             for _ in range(TURNS)]
    bare = min(turn(tensor, id, groups[0], calls[0]) for _ in range(3))
    return [statistics.median(seconds) - bare for seconds in zip(*turns)]


def say(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


def main() -> None:
    dist.init_process_group("shmemdev")
    groups: list[dist.ProcessGroup] = [dist.new_group(), dist.new_group(backend="gloo")]
    say(f"\nPyTorch {torch.__version__} on {dist.get_world_size()} ranks, in microseconds")
    say(f"{'':32}{'shmemdev':>12}{'gloo':>12}{'times as fast':>16}")
    for name, tensor, call in figures():
        if name.startswith(tuple(sys.argv[1:]) or ""):
            ours, gloo = measure(tensor, call, groups)
            say(f"{name:32}{ours * 1e6:12.1f}{gloo * 1e6:12.1f}{gloo / ours:16.1f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
