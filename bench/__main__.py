"""Measure each speed target beside its baseline, and print a Markdown table."""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import closing

from bench import board, history, prune, rows
from bench.table import HEADER, Figure, table_row
from tests.support.namespaces import isolate
from tests.support.sandbox import Sandbox

Row = Callable[[Sandbox, int], Iterator[Figure]]

_ROWS: dict[str, Row] = {
    "hook": rows.hook,
    "warm": rows.warm,
    "cold-claude": rows.cold_claude,
    "cold-codex": rows.cold_codex,
    "cold-gemini": rows.cold_gemini,
    "cold-opencode": rows.cold_opencode,
    "cold-copilot": rows.cold_copilot,
    "fleet": rows.fleet,
    "board": board.board,
    "cards": rows.cards,
    "close": rows.close,
    "prune": prune.prune,
    "history": history.history,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(_ROWS)}; all if none is named")
    parser.add_argument("--scale", type=int, default=1, metavar="N", help="N times the size, with no targets")
    options = parser.parse_args()
    unknown = set(options.rows) - set(_ROWS)
    if unknown:
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    isolate()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n\n{HEADER}")
    missed = 0
    for name in options.rows or _ROWS:
        with closing(Sandbox()) as sandbox:
            for figure in _ROWS[name](sandbox, options.scale):
                if options.scale > 1:
                    figure = figure._replace(target=None, memory_target=None)
                print(table_row(figure), flush=True)
                missed += figure.is_missed
    sys.exit(f"\nTargets missed: {missed}." if missed else None)


if __name__ == "__main__":
    main()
