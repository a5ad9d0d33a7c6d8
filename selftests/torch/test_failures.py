# SPDX-License-Identifier: MIT
"""Ranks that die, leave, come late or disagree; forks; and Ctrl-C."""
import datetime
import os
import signal
import threading
import time

import pytest
import torch
import torch.distributed as dist
from ranks import FORK, SLOW, launch, on_ranks

WAITS = {
    "all_reduce": lambda: dist.all_reduce(torch.ones(100000)),
    "future": lambda: dist.barrier(async_op=True).get_future().wait(),
    "work": lambda: dist.broadcast(torch.ones(1), 2, async_op=True).wait(),
    "recv": lambda: dist.recv(torch.ones(1), 2),
    "send": lambda: dist.send(torch.ones(1), 2),
    "any": lambda: dist.recv(torch.ones(1)),
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_death_is_raised_within_a_second(wait):
    died_at = FORK.Value("d", lock=False)

    def play(rank, size):
        dist.barrier()
        if rank == 2:
            time.sleep(0.2)
            died_at.value = time.monotonic()
            os.kill(os.getpid(), signal.SIGKILL)
        with pytest.raises(RuntimeError, match=r"PE 2 .*(has died|is lost)"):
            WAITS[wait]()
        assert 0 < time.monotonic() - died_at.value < SLOW

    launch(3, play, codes={2: -signal.SIGKILL})


@on_ranks(3)
def test_a_rank_that_leaves_fails_only_what_needs_it(rank, size):
    pair = dist.new_group([0, 1])
    dist.barrier()
    if rank == 2:
        return
    time.sleep(0.5)
    tensor = torch.tensor([rank + 1.])
    dist.send(tensor, 1) if rank == 0 else dist.recv(tensor, 0)
    dist.barrier(pair)
    with pytest.raises(dist.DistBackendError, match=r"PE 2 .*(has left|is lost)"):
        dist.barrier()
    dist.all_reduce(tensor, group=pair)
    assert tensor == 2


@on_ranks(3, timeout=SLOW)
def test_a_late_rank_is_named(rank, size):
    dist.barrier()
    time.sleep(2 * SLOW * (rank == 1))
    with pytest.raises(dist.DistBackendError, match="timed out .*PE 1 has not arrived"):
        dist.all_reduce(torch.ones(1))


@pytest.mark.parametrize("theirs, words", [
    (lambda: dist.all_reduce(torch.ones(5)), "of 20 bytes"),
    (lambda: dist.all_reduce(torch.ones(500000)), "of 2000000 bytes"),
    (lambda: dist.all_reduce(torch.ones(4, dtype=torch.int32)), "sum of int32"),
    (lambda: dist.all_reduce(torch.ones(4), dist.ReduceOp.MAX), "max of float"),
    (lambda: dist.broadcast(torch.ones(4), 0), "shmem_broadcastmem"),
])
def test_calls_that_differ_are_both_named(theirs, words):
    def play(rank, size):
        with pytest.raises(dist.DistBackendError, match=words) as raised:
            theirs() if rank else dist.all_reduce(torch.ones(4))
        raised.match(r"of 16 bytes.*\(sum of float\)")

    launch(2, play)


@pytest.mark.parametrize("ours, theirs", [
    (lambda one, two: dist.gather(one, two, 0), lambda one, two: dist.scatter(one, two, 1)),
    (lambda one, two: dist.scatter(one, two, 0), lambda one, two: dist.scatter(one, two, 1)),
    (lambda one, two: dist.reduce_scatter(one, two), lambda one, two: dist.reduce(one, 0)),
])
def test_long_lists_are_held_to_their_call_too(ours, theirs):
    def play(rank, size):
        with pytest.raises(dist.DistBackendError, match="must make the same collective calls"):
            (theirs if rank else ours)(torch.ones(40000), [torch.ones(40000) for _ in range(2)])

    launch(2, play)


@on_ranks(2)
def test_splits_that_differ_are_raised(rank, size):
    with pytest.raises(dist.DistBackendError, match=f"sends {12 - 8 * rank} bytes to rank {rank}"):
        dist.all_to_all_single(torch.empty(4), torch.ones(4), [2, 2], [2 + rank, 2 - rank])
        dist.barrier()


@pytest.mark.parametrize("wait", ["all_reduce", "work", "recv"])
def test_ctrl_c_interrupts_a_wait(wait):
    def play(rank, size):
        store = dist.group.WORLD.get_group_store()
        if rank == 0:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            with pytest.raises(KeyboardInterrupt):
                WAITS[wait]()
            store.set("interrupted", "")
        store.wait(["interrupted"])

    signal.signal(signal.SIGINT, signal.default_int_handler)
    launch(3, play)


@on_ranks(2)
def test_abort_ends_a_wait_in_another_thread(rank, size):
    group = dist.new_group()
    if rank == 0:
        threading.Timer(0.2, group.abort).start()
    with pytest.raises(dist.DistBackendError, match="aborted"):
        dist.recv(torch.ones(1), 1 - rank, group)
    dist.barrier()


@on_ranks(2)
def test_forks_are_harmless(rank, size):
    dist.all_reduce(torch.ones(1), async_op=True).wait()
    loader = torch.utils.data.DataLoader(range(8), 2, num_workers=2, multiprocessing_context=FORK)
    for _ in range(2):
        for i, batch in enumerate(loader):
            dist.all_reduce(batch)
            assert batch.tolist() == [4 * i, 4 * i + 2]

    def misbehave():
        with pytest.raises(dist.DistBackendError, match="forked child"):
            dist.barrier()
        dist.destroy_process_group()

    child = FORK.Process(target=misbehave)
    child.start()
    child.join()
    assert child.exitcode == 0
    time.sleep(0.3)
    dist.barrier()


@on_ranks(2)
def test_a_signal_handler_can_destroy_the_group_that_it_interrupts(rank, size):
    def handle(*unused):
        with pytest.raises(dist.DistBackendError, match="a signal handler cannot use"):
            dist.barrier(group)
        dist.destroy_process_group(group)

    group = dist.new_group()
    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.2 * (rank == 0))
    with pytest.raises(dist.DistBackendError, match="a signal handler has destroyed"):
        dist.recv(torch.ones(1), 1 - rank, group)
    dist.barrier()


@on_ranks(2)
def test_a_start_that_one_rank_missed_does_not_spoil_the_next(rank, size):
    from shmemdev._C import Backend

    store = dist.PrefixStore("again", dist.group.WORLD.get_group_store())
    for late in range(size):
        if rank != late:
            with pytest.raises(dist.DistBackendError, match="not all of 2 ranks have come"):
                Backend(store, rank, size, datetime.timedelta(milliseconds=50))
        dist.barrier()
        backend, tensor = Backend(store, rank, size, datetime.timedelta(seconds=30)), torch.ones(1)
        backend.allreduce([tensor]).wait()
        assert tensor == 2
