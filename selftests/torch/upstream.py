# SPDX-License-Identifier: MIT
"""Runs PyTorch's own distributed tests, and fails if one that passes on gloo does not pass here.

Usage: upstream.py [--ranks N] [--only PATTERN] [--backend NAME]

Each test names the backends that it is for, so they are loaded as for gloo and then given ours. The
ranks are forks of this process, as importing PyTorch for each would take far longer than the tests.
"""
import argparse
import collections
import concurrent.futures
import multiprocessing.connection
import os
import re
import sys
import tempfile
import time
import types
import unittest

from ranks import FORK, reap

SECONDS_FOR_A_TEST = 120
# Most of a test's time is spent asleep in barriers made of files.
TESTS_AT_ONCE = 4
# Tests that pass on gloo and cannot pass on a backend from outside PyTorch, each with the reason
EXCEPTIONS = {"test_ddp_logging_data_cpu": "DDP's log calls every such backend \"custom\""}


class LikeGloo(str):
    """A backend's name, for the tests that choose their model by comparing it with "gloo"."""

    __hash__ = str.__hash__

    def __eq__(self, other):
        return other in ("gloo", str(self))


def load_tests(ranks):
    global upstream, Suite
    os.environ.update(BACKEND="gloo", WORLD_SIZE=str(ranks), INIT_METHOD="file://",
                      OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    # PyTorch's test case derives from this package's, and these tests use nothing of it.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)
    import torch._dynamo  # noqa: F401 (optimizers import it, in each rank)
    from torch.testing._internal.distributed import distributed_test as upstream

    class Suite(upstream.TestDistBackend, upstream.DistributedTest._DistTestBase):
        def run_test(self, name, pipe):
            backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
            assert backend.name() == str(upstream.BACKEND)
            super().run_test(name, pipe)

    return unittest.defaultTestLoader.getTestCaseNames(Suite)


def be_rank(name, backend, rank, folder, pipe):
    log = os.open(f"{folder}/log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.environ["TEMP_DIR"] = folder
    upstream.INIT_METHOD = os.environ["INIT_METHOD"] = f"file://{folder}/init"
    upstream.BACKEND = LikeGloo(backend)
    Suite._run(rank, name, f"{folder}/store", pipe)


def wait_for(ranks):
    """Until all have ended, one has failed, or the time is over"""
    end = time.monotonic() + SECONDS_FOR_A_TEST
    while time.monotonic() < end and not any(p.exitcode in (1, 10) for p in ranks):
        running = [p.sentinel for p in ranks if p.exitcode is None]
        if not running:
            break
        multiprocessing.connection.wait(running, 1)
    for process in ranks:
        reap(process)


def run_test(name, backend):
    """Returns "passed", "failed" or "skipped", and what the ranks printed."""
    if getattr(getattr(Suite, name), "__unittest_skip__", False):
        return "skipped", ""
    with tempfile.TemporaryDirectory() as folder:
        for part in "barrier", "test_dir":
            os.mkdir(f"{folder}/{part}")
        pipes = [FORK.Pipe() for _ in range(int(os.environ["WORLD_SIZE"]))]
        ranks = [FORK.Process(target=be_rank, args=(name, backend, rank, folder, pipe[1]))
                 for rank, pipe in enumerate(pipes)]
        for process in ranks:
            process.start()
        wait_for(ranks)
        codes = [process.exitcode for process in ranks]
        with open(f"{folder}/log", errors="replace") as log:
            output = f"exit codes {codes}\n{log.read()}"
    if codes[0] in (skip.exit_code for skip in upstream.TEST_SKIPS.values()):
        return "skipped", output
    return "failed" if any(codes) else "passed", output


def judge(name, backend):
    """Only a test that does not pass here is also run on gloo."""
    result, output = run_test(name, backend)
    if result == "passed" or backend == "gloo":
        return result, output
    on_gloo = run_test(name, "gloo")[0]
    if on_gloo != "passed":
        return f"{on_gloo} on gloo too", output
    return "excepted" if name in EXCEPTIONS else "failed", output


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--ranks", type=int, default=3)
    parser.add_argument("--only", default="")
    parser.add_argument("--backend", default="shmemdev")
    args = parser.parse_args()
    names = [name for name in load_tests(args.ranks) if re.search(args.only, name)]
    counts = collections.Counter()
    with concurrent.futures.ProcessPoolExecutor(TESTS_AT_ONCE, FORK) as pool:
        results = pool.map(judge, names, [args.backend] * len(names))
        for name, (result, output) in zip(names, results):
            counts[result] += 1
            print(f"{name}: {result} {EXCEPTIONS.get(name, '')}", flush=True)
            if result == "failed":
                print(output[-3000:], file=sys.stderr, flush=True)
    print(", ".join(f"{count} {result}" for result, count in sorted(counts.items())))
    return counts["failed"] > 0 or not counts["passed"]


if __name__ == "__main__":
    sys.exit(main())
