"""The board's targets. It needs a terminal and does not end by itself, so it has a stopwatch of its own."""

import os
import pty
import select
import statistics
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from bench.measure import Cost, side_by_side
from bench.rows import FLOOR, start_fleet
from bench.table import Figure
from tests.support.sandbox import SESS, Sandbox

_RUNS = 7
_SETTLING_SECONDS = 5
_IDLE_SECONDS = 65  # Long enough to hold one of the readings that run git.


def _read_until(screen: int, words: bytes | None, seconds: float) -> None:
    """Read what the board draws until it holds `words`. With None, read for the whole time."""
    drawn, deadline = b"", time.monotonic() + seconds
    while select.select([screen], [], [], max(deadline - time.monotonic(), 0))[0]:
        drawn += os.read(screen, 65536)
        if words and words in drawn:
            return
    if words:
        sys.exit(f"The board never showed {words!r}:\n{drawn[-3000:]!r}")


def _cost_so_far(board: psutil.Process, started: float) -> Cost:
    return Cost(time.perf_counter() - started, sum(board.cpu_times()[:4]), board.memory_info().rss)


@contextmanager
def _open_board(sandbox: Sandbox) -> Iterator[tuple[psutil.Process, int, Cost]]:
    """Yield the board's process, its screen, and what it cost to list the sessions there."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    started = time.perf_counter()
    child = sandbox.spawn(SESS, "ui", "--offline", stdin=terminal, stdout=terminal, stderr=terminal)
    try:
        board = psutil.Process(child.pid)
        _read_until(screen, b"Which cache?", 60)
        yield board, screen, _cost_so_far(board, started)
    finally:
        child.kill()
        child.wait()
        os.close(screen)
        os.close(terminal)


def board(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    sessions = 50 * scale
    size = f"{sessions} sessions"
    start_fleet(sandbox, sessions)
    sandbox.sess("list", "--recent", "--offline")  # To fill the caches.
    floors, costs = [], []
    for _ in range(_RUNS):
        floors += side_by_side(sandbox, [FLOOR], 1)
        with _open_board(sandbox) as (_, _, cost):
            costs.append(cost)
    floor = statistics.median(cost.wall for cost in floors)
    yield Figure("The board's first screen", size, statistics.median_low(costs), "floor", floor, 6)

    with _open_board(sandbox) as (process, screen, _):
        _read_until(screen, None, _SETTLING_SECONDS)
        before = _cost_so_far(process, 0)
        _read_until(screen, None, _IDLE_SECONDS)
        after = _cost_so_far(process, 0)
    used = after.cpu - before.cpu
    yield Figure(
        "The board's CPU when idle", size, Cost(used, used, after.peak), "a core", _IDLE_SECONDS, 0.05
    )
