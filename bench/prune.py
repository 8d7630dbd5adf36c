"""A close that prunes half of a great many branches, and its undo."""

import json
from collections.abc import Iterator

from bench.measure import Command, side_by_side
from bench.projects import old_project
from bench.rows import FLOOR
from bench.table import Figure
from tests.support.sandbox import SESS, Sandbox

_RUNS = 3


def prune(sandbox: Sandbox, scale: int) -> Iterator[Figure]:
    branches = 2000 * scale
    repo = old_project(sandbox, commits=2 * branches, branches=branches, open_cards=20)
    # As after a pull request: each branch has an upstream, which is gone from the remote.
    with (repo / ".git/config").open("a") as config:
        for number in range(branches):
            config.write(
                f'[branch "topic-{number}"]\n\tremote = origin\n\tmerge = refs/heads/topic-{number}\n'
            )

    def has_left(total: int) -> bool:
        tracking = repo.git("for-each-ref", "--format=%(upstream)", "refs/heads/topic-*").split()
        return len(tracking) == total

    def is_pruned(output: str) -> bool:
        return json.loads(output)["closed"] and has_left(branches // 2)

    def is_restored(output: str) -> bool:
        return not json.loads(output)["stays"] and has_left(branches)

    flags = ("--yes", "--offline", "--json")
    close = Command([SESS, "close", *flags], repo.path, is_right=is_pruned)
    undo = Command([SESS, "undo", *flags], repo.path, is_right=is_restored)
    floor, closing, undoing = side_by_side(sandbox, [FLOOR, close, undo], _RUNS)
    size = f"{branches // 2:,} of {branches:,} branches"
    yield Figure("A close that prunes", size, closing, "floor", floor.wall, 30)
    yield Figure("Its undo", size, undoing, "floor", floor.wall, 30)
