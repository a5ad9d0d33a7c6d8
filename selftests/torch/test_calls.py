# SPDX-License-Identifier: MIT
"""Every call against a model, with seeded dtypes, lengths, layouts, groups and ways to wait."""
import functools
import os
import random

import pytest
import shmemdev
import torch
import torch.distributed as dist
from ranks import SEED, launch
from torch.distributed import ReduceOp

ROUNDS = int(os.environ.get("ROUNDS", 12))
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
FOLDS = {
    "SUM": torch.add, "AVG": torch.add, "PRODUCT": torch.mul, "MIN": torch.minimum,
    "MAX": torch.maximum, "BAND": torch.bitwise_and, "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}
CALLS = []


def call(function):
    CALLS.append(function)
    return function


class Round:
    """`dice` fall alike on all ranks of the group, and `own` do not."""

    def __init__(self, number, group):
        self.group, self.rank, self.size = group, group.rank(), group.size()
        self.ranks = range(self.size)
        self.salt = SEED * 100003 + number
        self.dice, self.own = random.Random(self.salt), random.Random(f"{self.salt} {self.rank}")
        self.dtype = self.dice.choice(INTEGERS + FLOATS * 2 + COMPLEX + [torch.bool])
        self.root = self.dice.randrange(self.size)
        self.count = self.length()
        self.all_shared = self.dice.random() < 0.2
        names = ["SUM"] + ["AVG"] * (self.dtype != torch.bool)
        names += ["PRODUCT", "MIN", "MAX"] * (self.dtype not in COMPLEX)
        names += ["BAND", "BOR", "BXOR"] * (self.dtype not in FLOATS + COMPLEX)
        self.op_name = self.dice.choice(names)
        self.op = getattr(ReduceOp, self.op_name)

    def length(self):
        """None, a few, about a scratch, or several rounds of the stage"""
        return self.dice.randrange(self.dice.choice([1, 5, 300, 9000, 150000]))

    def values(self, rank, count, part=0):
        """Small enough for every dtype to hold all sums and products exactly"""
        dice = torch.Generator().manual_seed((self.salt * 8 + rank) * 64 + part)
        values = torch.randint(0, 4, (2, count), generator=dice)
        if self.dtype in COMPLEX:
            return (values[0] + 1j * values[1]).to(self.dtype)
        return values[0].to(self.dtype)

    def laid_out(self, values):
        count, layout = len(values), self.own.randrange(5)
        if self.all_shared or layout == 0:
            return shmemdev.empty(count, dtype=self.dtype).copy_(values)
        room = torch.empty(2 * count + 1, dtype=self.dtype)
        return (room[1::2] if layout == 1 else room[layout % 2:][:count]).copy_(values)

    def input(self, count, part=0):
        return self.laid_out(self.values(self.rank, count, part))

    def output(self, count):
        return self.laid_out(torch.full((count,), 99).to(self.dtype))

    def folded(self, count, part=0):
        terms = [self.values(rank, count, part) for rank in self.ranks]
        result = functools.reduce(FOLDS[self.op_name], terms)
        if self.op_name != "AVG":
            return result
        if self.dtype in COMPLEX:
            return torch.view_as_complex(torch.view_as_real(result) / self.size)
        return result // self.size if self.dtype in INTEGERS else result / self.size

    def run(self, function, *arguments, **named):
        way = self.own.randrange(4)
        work = function(*arguments, **named, group=self.group, async_op=way > 0)
        if way == 3 and hasattr(work, "get_future"):
            work.get_future().wait()
        elif way == 2 and hasattr(work, "is_completed"):
            while not work.is_completed():
                os.sched_yield()
        elif way:
            work.wait()


def same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0, check_stride=False)


@call
def all_reduce(r):
    tensor = r.input(r.count)
    r.run(dist.all_reduce, tensor, r.op)
    same(tensor, r.folded(r.count))


@call
def all_reduce_coalesced(r):
    counts = [r.length() for _ in range(3)]
    tensors = [r.input(count, i) for i, count in enumerate(counts)]
    r.run(dist.all_reduce_coalesced, tensors, r.op)
    same(tensors, [r.folded(count, i) for i, count in enumerate(counts)])


@call
def reduce(r):
    tensor = r.input(r.count)
    r.run(dist.reduce, tensor, op=r.op, group_dst=r.root)
    same(tensor, r.folded(r.count) if r.rank == r.root else r.values(r.rank, r.count))


@call
def reduce_scatter_single(r):
    source = r.input(r.count * r.size)
    dest = r.own.choice([r.output(r.count), source.narrow(0, r.count * r.rank, r.count)])
    r.run(dist.reduce_scatter_single, dest, source, r.op)
    same(dest, r.folded(r.count * r.size).narrow(0, r.count * r.rank, r.count))


@call
def reduce_scatter_uneven(r):
    counts = [r.length() for _ in r.ranks]
    dest = r.output(counts[r.rank])
    r.run(dist.reduce_scatter, dest, [r.input(counts[i], i) for i in r.ranks], r.op)
    same(dest, r.folded(counts[r.rank], r.rank))


@call
def broadcast(r):
    tensor = r.input(r.count)
    r.run(dist.broadcast, tensor, group_src=r.root)
    same(tensor, r.values(r.root, r.count))


@call
def all_gather_single(r):
    dest = r.output(r.count * r.size)
    block = dest.narrow(0, r.count * r.own.choice(r.ranks), r.count)
    source = r.own.choice([r.output(r.count), block]).copy_(r.values(r.rank, r.count))
    r.run(dist.all_gather_single, dest, source)
    same(dest, torch.cat([r.values(rank, r.count) for rank in r.ranks]))


@call
def all_gather_uneven(r):
    counts = [r.length() for _ in r.ranks]
    dests = [r.output(count) for count in counts]
    r.run(dist.all_gather, dests, r.input(counts[r.rank]))
    same(dests, [r.values(rank, counts[rank]) for rank in r.ranks])


@call
def all_gather_coalesced(r):
    counts = [r.length(), r.length()]
    dests = [[r.output(count) for count in counts] for _ in r.ranks]
    r.run(dist.all_gather_coalesced, dests, [r.input(count, i) for i, count in enumerate(counts)])
    same(dests, [[r.values(rank, count, i) for i, count in enumerate(counts)] for rank in r.ranks])


@call
def coalescing_manager(r):
    counts = [r.length(), r.length()]
    gathered = [r.output(count * r.size) for count in counts]
    scattered = [r.output(count) for count in counts]
    with dist._coalescing_manager(r.group):
        for i, count in enumerate(counts):
            dist.all_gather_single(gathered[i], r.input(count, i), r.group)
    with dist._coalescing_manager(r.group):
        for i, count in enumerate(counts):
            dist.reduce_scatter_single(scattered[i], r.input(count * r.size, i), r.op, r.group)
    for i, count in enumerate(counts):
        same(gathered[i], torch.cat([r.values(rank, count, i) for rank in r.ranks]))
        same(scattered[i], r.folded(count * r.size, i).narrow(0, count * r.rank, count))


@call
def gather(r):
    dests = [r.output(r.count) for _ in r.ranks] if r.rank == r.root else None
    r.run(dist.gather, r.input(r.count), dests, group_dst=r.root)
    same(dests, dests and [r.values(rank, r.count) for rank in r.ranks])


@call
def scatter(r):
    dest = r.output(r.count)
    sources = [r.input(r.count, i) for i in r.ranks] if r.rank == r.root else None
    r.run(dist.scatter, dest, sources, group_src=r.root)
    same(dest, r.values(r.root, r.count, r.rank))


@call
def all_to_all_single(r):
    even = r.dice.random() < 0.5
    counts = [[r.count if even else r.length() for _ in r.ranks] for _ in r.ranks]
    arriving = [counts[rank][r.rank] for rank in r.ranks]
    source = r.laid_out(torch.cat([r.values(r.rank, counts[r.rank][i], i) for i in r.ranks]))
    dest = r.own.choice([source] * even + [r.output(sum(arriving))])
    splits = r.own.choice([()] * even + [(arriving, counts[r.rank])])
    r.run(dist.all_to_all_single, dest, source, *splits)
    same(dest, torch.cat([r.values(rank, arriving[rank], r.rank) for rank in r.ranks]))


@call
def all_to_all(r):
    counts = [[r.length() for _ in r.ranks] for _ in r.ranks]
    dests = [r.output(counts[rank][r.rank]) for rank in r.ranks]
    r.run(dist.all_to_all, dests, [r.input(counts[r.rank][i], i) for i in r.ranks])
    same(dests, [r.values(rank, counts[rank][r.rank], r.rank) for rank in r.ranks])


@call
def messages_match_by_tag(r):
    if r.size == 1:
        return
    after, before = (r.rank + 1) % r.size, (r.rank - 1) % r.size
    counts = [r.length() for _ in range(3)]
    dests = [r.output(count) for count in counts]
    starts = [functools.partial(dist.isend, r.input(count, tag), tag=tag, group_dst=after)
              for tag, count in enumerate(counts)]
    starts += [functools.partial(dist.irecv, dests[tag], tag=tag, group_src=before)
               for tag in range(3)]
    r.own.shuffle(starts)
    for work in [start(group=r.group) for start in starts]:
        work.wait()
    same(dests, [r.values(before, count, tag) for tag, count in enumerate(counts)])


@call
def receive_from_any(r):
    if r.rank != r.root:
        dist.send(r.input(r.count), group=r.group, tag=7, group_dst=r.root)
    senders = set(r.ranks) - {r.root} if r.rank == r.root else set()
    while senders:
        dest = r.output(r.count)
        sender = dist.get_group_rank(r.group, dist.recv(dest, group=r.group, tag=7))
        senders.remove(sender)
        same(dest, r.values(sender, r.count))
    r.run(dist.barrier)


@call
def objects(r):
    gathered, told, dealt = [None] * r.size, [r.rank, "é" * r.count], [None]
    dist.all_gather_object(gathered, {"rank": "x" * (r.count * r.rank)}, r.group)
    dist.broadcast_object_list(told, group=r.group, group_src=r.root)
    dist.scatter_object_list(dealt, [[r.rank] * i for i in r.ranks], group=r.group,
                             group_src=r.root)
    assert gathered == [{"rank": "x" * (r.count * rank)} for rank in r.ranks]
    assert told == [r.root, "é" * r.count] and dealt == [[r.root] * r.rank]


@call
def sparse(r):
    r.dtype, r.op_name, rows = torch.float32, "SUM", r.count % 100
    tensor = r.values(r.rank, rows * 2).view(rows, 2).to_sparse(r.dice.choice([1, 2]))
    r.run(dist.all_reduce, tensor)
    same(tensor.to_dense(), r.folded(rows * 2).view(rows, 2))


def play(rank, size):
    part = dist.new_subgroups_by_enumeration([ranks for ranks in ([0, 2, 3][:max(1, size - 1)],
                                                                  [1][:size - 1]) if ranks])[0]
    for number in range(ROUNDS * len(CALLS)):
        function = CALLS[number % len(CALLS)]
        r = Round(number, part if number // len(CALLS) % 3 == 2 else dist.group.WORLD)
        try:
            function(r)
        except Exception as error:
            error.add_note(f"round {number}: {function.__name__} {r.dtype} {r.op_name} {r.count}")
            raise


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_calls(size):
    launch(size, play)
