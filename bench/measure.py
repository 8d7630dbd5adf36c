"""Timing commands side by side."""

import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tests.support.sandbox import Sandbox

_STOPWATCH = Path(__file__).with_name("stopwatch.py")


class Command(NamedTuple):
    program: Sequence[str | Path]
    cwd: Path | None = None
    env: Mapping[str, str] | None = None
    stdin: str | None = None
    prepare: Callable[[], object] = lambda: None  # Before each run, off the clock.
    is_right: Callable[[str], bool] = lambda output: output == ""
    is_warm: bool = False  # It gets one run beforehand, to fill its caches.


class Cost(NamedTuple):
    wall: float  # Seconds.
    cpu: float  # Seconds, children included.
    peak: float  # Bytes resident in the largest process.


def python(code: str, *arguments: str | Path) -> Command:
    return Command([sys.executable, "-c", code, *arguments])


def _run(sandbox: Sandbox, command: Command) -> Cost:
    command.prepare()
    result = sandbox.root / "cost"
    timed = [sys.executable, "-I", "-S", _STOPWATCH, result, *command.program]
    done = sandbox.run(*timed, cwd=command.cwd, env=command.env, stdin=command.stdin)
    if done.code or not command.is_right(done.out):
        words = " ".join(map(str, command.program))
        sys.exit(f"`{words}` went wrong (exit {done.code}):\n{done.out[-3000:]}\n{done.err[-3000:]}")
    return Cost(*map(float, result.read_text().split()))


def side_by_side(sandbox: Sandbox, commands: Sequence[Command], runs: int) -> list[Cost]:
    """The median times and the highest peak of each. They take turns, so a busy spell hits all alike."""
    for command in commands:
        if command.is_warm:
            _run(sandbox, command)
    rounds = [[_run(sandbox, command) for command in commands] for _ in range(runs)]
    return [
        Cost(
            statistics.median(cost.wall for cost in costs),
            statistics.median(cost.cpu for cost in costs),
            max(cost.peak for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]
