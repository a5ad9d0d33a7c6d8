# SPDX-License-Identifier: MIT
"""Work objects and futures, odd tensors, and arguments that are refused."""
import datetime
import gc
import os
import threading
import time

import pytest
import torch
import torch.distributed as dist
from ranks import on_ranks


def meet(name):
    """Without the backend"""
    store = dist.group.WORLD.get_group_store()
    store.set(f"{name}{dist.get_rank()}", "")
    store.wait([f"{name}{rank}" for rank in range(dist.get_world_size())])


@on_ranks(2)
def test_work_advances_while_its_caller_is_elsewhere(rank, size):
    tensor = torch.ones(1 << 20)
    if rank == 1:
        meet("started")
        dist.all_reduce(tensor)
    else:
        work = dist.all_reduce(tensor, async_op=True)
        assert not work.is_completed()
        with pytest.raises(dist.DistBackendError, match="timed out after 20 ms"):
            work.wait(datetime.timedelta(milliseconds=20))
        meet("started")
    meet("done")
    assert rank == 1 or work.wait()
    assert tensor.eq(2).all()


@on_ranks(2)
def test_a_wait_lets_other_threads_run(rank, size):
    def speak():
        time.sleep(0.1)
        meet("spoken")

    speaker = threading.Thread(target=speak)
    speaker.start()
    if rank == 1:
        speaker.join()
    tensor = torch.ones(1)
    dist.all_reduce(tensor)
    speaker.join()
    assert tensor == 2


@on_ranks(3)
def test_many_are_open_and_keep_their_order(rank, size):
    tensor = torch.ones(10, dtype=torch.int64)
    for i in range(30):
        dist.all_reduce(tensor, async_op=i % 7 != 6 or rank == 1)
    dist.barrier()
    assert tensor.eq(3 ** 30).all()


@on_ranks(2)
def test_a_callback_can_wait_for_another_collective(rank, size):
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    assert dist.all_reduce(torch.ones(1), async_op=True).get_future().then(again).wait() == 4


@on_ranks(2)
def test_a_dropped_send_still_arrives(rank, size):
    if rank == 0:
        for i in range(20):
            dist.isend(torch.full((100000,), i), 1)
        gc.collect()
    meet("dropped")
    for i in range(20 * rank):
        dist.recv(got := torch.empty(100000, dtype=torch.int64), 0)
        assert got.eq(i).all()
    dist.barrier()


@on_ranks(2)
def test_odd_tensors(rank, size):
    with torch.inference_mode():
        inferred = torch.ones(4, 6).t()
    leaf = torch.ones(3, 2).t().requires_grad_()
    # The ranks lay out the same values differently.
    image = torch.arange(120.).view(2, 3, 4, 5)
    laid = image.clone(memory_format=torch.channels_last if rank else torch.contiguous_format)
    scalar, wide = torch.tensor(1.), torch.tensor([2 ** 31], dtype=torch.uint32)
    for tensor in inferred, leaf, laid, scalar:
        dist.all_reduce(tensor, async_op=True).get_future().wait()
    dist.all_reduce(wide, dist.ReduceOp.MAX)
    assert inferred.eq(2).all() and leaf.eq(2).all() and laid.equal(2 * image) and scalar == 2
    assert wide.item() == 2 ** 31
    eight = torch.tensor([1.5 + rank]).to(torch.float8_e4m3fn)
    dist.broadcast(eight, 1)
    assert eight.float() == 2.5


@on_ranks(2)
def test_scaled_sum_and_several_tensors(rank, size):
    tensor, several = torch.full((5,), rank + 1.), [torch.ones(3), torch.full((3,), 2.)]
    dist.all_reduce(tensor, dist._make_nccl_premul_sum(0.5))
    dist.group.WORLD.allreduce(several).wait()
    assert tensor.eq(1.5).all() and all(one.eq(6).all() for one in several)
    lists = [[torch.empty(1) for _ in range(4)] for _ in range(2)]
    dist.group.WORLD.allgather(lists, [torch.tensor([2. * rank + i]) for i in range(2)]).wait()
    assert all(torch.cat(one).tolist() == [0, 1, 2, 3] for one in lists)


@on_ranks(2)
def test_a_bad_argument_leaves_the_group_whole(rank, size):
    one = torch.ones(4)
    for words, mistake in {
        "needs integers, not Float": lambda: dist.all_reduce(one, dist.ReduceOp.BAND),
        "no such reduction of Float8": lambda: dist.all_reduce(one.to(torch.float8_e5m2)),
        "2 times that, and not 7": lambda: dist.all_gather_single(torch.ones(7), one),
        "Double and Float differ": lambda: dist.all_gather_single(torch.ones(8).double(), one),
        "root rank 2 is out of range": lambda: dist.group.WORLD.broadcast(one, 2),
        "sizes is 3, and must be 4": lambda: dist.all_to_all_single(one, one, [2, 2], [1, 2]),
        "3 rows do not divide": lambda: dist.all_to_all_single(one[:3], one[:3]),
        "single memory location": lambda: dist.all_reduce(one[:1].expand(4)),
        "can only be summed": lambda: dist.all_reduce(one.to_sparse(), dist.ReduceOp.MAX),
    }.items():
        with pytest.raises(RuntimeError, match=words):
            mistake()
    dist.all_reduce(one)
    assert one.eq(2).all()


@on_ranks(2, backend="cpu:shmemdev")
def test_groups_come_and_go_beside_gloo(rank, size):
    for backend in ["shmemdev"] * 20 + ["gloo"]:
        group = dist.new_group(backend=backend)
        dist.all_reduce(tensor := torch.ones(10000), group=group)
        dist.destroy_process_group(group)
        assert tensor.eq(2).all()
    group = dist.new_group()
    dist.destroy_process_group(group)
    with pytest.raises(dist.DistBackendError, match="has been destroyed"):
        group.allreduce([tensor]).wait()


@on_ranks(2)
def test_a_callback_can_wait_for_a_collective_that_is_queued(rank, size):
    if rank == 1:
        meet("queued")
    first, second = (dist.barrier(async_op=True).get_future() for _ in range(2))
    both = first.then(lambda _: second.wait())
    if rank == 0:
        meet("queued")
    both.wait()
    assert second.done()


@on_ranks(2)
def test_a_work_is_complete_only_after_its_callbacks(rank, size):
    called = []
    if rank == 1:
        meet("chained")
    work = dist.barrier(async_op=True)
    work.get_future().then(lambda _: time.sleep(0.2) or called.append(True))
    if rank == 0:
        meet("chained")
    time.sleep(0.05)
    assert work.wait() and called


@on_ranks(2)
def test_a_message_may_be_shorter_than_its_tensor(rank, size):
    tensor = torch.zeros(6)[::2]
    dist.recv(tensor, 0) if rank else dist.send(torch.ones(2), 1)
    assert tensor.tolist() == [rank, rank, 0]


@on_ranks(2)
def test_an_average_of_integers_does_not_wrap(rank, size):
    for value, dtype in (200, torch.uint8), (-100, torch.int8), (2 ** 62 + 2, torch.uint64):
        tensor, part = torch.tensor([value] * 2, dtype=dtype), torch.empty(1, dtype=dtype)
        dist.reduce_scatter_single(part, tensor, dist.ReduceOp.AVG)
        dist.all_reduce(tensor, dist.ReduceOp.AVG)
        assert tensor.tolist() + part.tolist() == [value] * 3


@on_ranks(1)
def test_a_large_reduction_uses_pytorch_s_threads(rank, size):
    short, long = torch.ones(1000), torch.ones(1 << 20)
    torch.set_num_threads(2)
    group = dist.new_group()
    before = len(os.listdir("/proc/self/task"))
    dist.all_reduce(short, dist.ReduceOp.AVG, group)
    assert len(os.listdir("/proc/self/task")) == before
    dist.all_reduce(long, dist.ReduceOp.AVG, group)
    assert len(os.listdir("/proc/self/task")) == before + (len(os.sched_getaffinity(0)) > 1)
    assert long.eq(1).all()
