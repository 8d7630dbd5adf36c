"""The figures, as a Markdown table."""

from typing import NamedTuple

from bench.measure import Cost

MIB = 1024 * 1024
HEADER = (
    "| Work | Size | Time | CPU | Peak memory | Baseline | Ratio | Target | Result |\n"
    "|---|---|--:|--:|--:|---|--:|--:|---|"
)


class Figure(NamedTuple):
    work: str
    size: str
    cost: Cost
    baseline_name: str
    baseline: float  # Seconds.
    target: float | None = None  # The highest ratio allowed.
    memory_target: int | None = None

    @property
    def ratio(self) -> float:
        return self.cost.wall / self.baseline

    @property
    def is_missed(self) -> bool:
        too_slow = self.target is not None and self.ratio > self.target
        return too_slow or (self.memory_target is not None and self.cost.peak > self.memory_target)


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def table_row(figure: Figure) -> str:
    targets = [f"{figure.target:.3g}"] if figure.target else []
    targets += [f"{figure.memory_target // MIB} MiB"] if figure.memory_target else []
    cells = (
        figure.work,
        figure.size,
        _time(figure.cost.wall),
        _time(figure.cost.cpu),
        f"{figure.cost.peak / MIB:.0f} MiB",
        f"{figure.baseline_name}, {_time(figure.baseline)}",
        f"{figure.ratio:.2f}",
        ", ".join(targets),
        "**missed**" if figure.is_missed else "met" if targets else "",
    )
    return f"| {' | '.join(cells)} |"
