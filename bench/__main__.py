"""Measure each speed target beside its baseline, and print a Markdown table."""

import argparse
import compileall
import os
import pkgutil
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from importlib import import_module

import sess
from bench import rows
from bench.peers import install_peers, peers
from bench.table import HEADER, Figure, table_row
from tests.support.namespaces import MARKER, isolate
from tests.support.sandbox import Sandbox

Row = Callable[[Sandbox, int], Iterator[Figure]]

_ROWS: dict[str, Row] = {
    row.__name__: row
    for row in (rows.hook, rows.warm, rows.cold, rows.clients, rows.huge, rows.fleet, rows.cards, rows.close)
}
# On a larger input these may cost more in proportion. The others keep their targets.
_GROWING = (rows.fleet, rows.cards, rows.close)


def _compile_bytecode() -> None:
    """pip does this for a user, but not for an editable install."""
    for package in pkgutil.iter_modules(sess.__path__, "sess."):
        compileall.compile_dir(import_module(package.name).__path__[0], quiet=1)


def _measure(row: Row, scale: int) -> Iterator[Figure]:
    with closing(Sandbox()) as sandbox:
        yield from row(sandbox, scale)


def _figures(chosen: Sequence[Row], scale: int) -> Iterator[Figure]:
    """All at the stated size first, since the larger one takes far longer."""
    ratios = {}
    for row in chosen:
        for figure in _measure(row, 1):
            ratios[figure.work] = figure.ratio
            yield figure
    for row in chosen if scale > 1 else ():
        for figure in _measure(row, scale):
            yield figure._replace(target=scale * ratios[figure.work]) if row in _GROWING else figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"{', '.join(_ROWS)} or peers; all but peers if none"
    )
    parser.add_argument("--scale", type=int, default=1, metavar="N", help="measure at N times the size too")
    parser.add_argument("--peers", action="store_true", help="install and measure other tools too")
    options = parser.parse_args()
    known = {**_ROWS, "peers": peers}
    names = dict.fromkeys([*(options.rows or _ROWS), *["peers"] * options.peers])
    if unknown := names.keys() - known.keys():
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if "peers" in names and MARKER not in os.environ:
        install_peers()
    isolate()
    _compile_bytecode()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n\n{HEADER}")
    missed = 0
    for figure in _figures([known[name] for name in names], options.scale):
        print(table_row(figure), flush=True)
        missed += figure.is_missed
    print(f"\nTargets missed: {missed}.")


if __name__ == "__main__":
    main()
