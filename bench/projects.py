"""Repositories with source, cards and long histories."""

import time
from collections.abc import Iterator

from bench.words import NOUNS, Words
from tests.support.cards import block, card
from tests.support.repo import Repo
from tests.support.sandbox import Sandbox

_TYPES = ("BUG", "DEBT", "GAP")
_PLAN = "1. Reproduce it in a test.\n2. Change `{path}`.\n3. Update the docs."
_COMMITS_PER_BRANCH = 3
_YEAR = 365 * 24 * 3600


def card_id(number: int) -> str:
    return f"{_TYPES[number % 3]}-{number + 1:03}"


def _source_path(number: int) -> str:
    folder, name = divmod(number, len(NOUNS))
    return f"src/{NOUNS[folder]}/{NOUNS[name]}.py"


def _sources(count: int) -> dict[str, str]:
    words = Words()
    return {_source_path(n): words.module(2 + words.size(12)) + "\n" for n in range(count)}


def cards(count: int) -> dict[str, str]:
    """The median is near that of real ones, 2 KB."""
    words, files = Words(), {}
    for number in range(count):
        path = _source_path(words.randrange(50))
        blocks = [
            block("Design", words.prose(words.size(12))),
            block("Plan", _PLAN.format(path=path)),
            block("Progress", f"Step 1 is written. {words.prose(words.size(10))}"),
            block("Amendment", f"See also {card_id(words.randrange(count))}. {words.prose(words.size(10))}"),
        ]
        text = card(
            card_id(number), *blocks[: words.randint(1, 4)], summary=words.subject(), area=f"`{path}`"
        )
        files[f"docs/work/{card_id(number)}.md"] = text
    return files


def project(sandbox: Sandbox, name: str, *, sources: int = 200, open_cards: int = 20) -> Repo:
    """It is pushed to a remote."""
    repo = sandbox.repo(name, empty=True)
    for path, content in {"README.md": f"# {name}\n", **_sources(sources), **cards(open_cards)}.items():
        repo.write(path, content)
    repo.commit("Start the project")
    repo.add_remote()
    return repo


def import_commit(ref: str, mark: int, parent: str, at: float, message: str, path: str, content: str) -> str:
    """In the language of `git fast-import`."""
    message_data, content_data = (f"data {len(data.encode())}\n{data}\n" for data in (message, content))
    return (
        f"commit refs/heads/{ref}\nmark :{mark}\ncommitter Dev <dev@example.com> {int(at)} +0000\n"
        f"{message_data}from {parent}\nM 100644 inline {path}\n{content_data}"
    )


def _history(root: str, commits: int, branches: int, open_cards: int) -> Iterator[str]:
    """Branches fork over the last 4,000 commits. They are in turn merged, squashed, and left open (two)."""
    words, start = Words(), time.time() - 2 * _YEAR
    forks = {commits - 1 - n * min(4000, commits) // branches: n for n in range(branches)}
    tip, mark = root, 0
    for number in range(commits):
        at, mark = start + 1.99 * _YEAR * number / commits, mark + 1
        # Most of the cards that a history names were resolved long ago.
        refers = f"\n\nRefs {card_id(words.randrange(10 * open_cards))}" if words.random() < 0.05 else ""
        message = f"{words.subject()}\n\n{words.prose(words.randrange(3))}{refers}"
        path = f"lib/{words.choice(NOUNS)}/{words.choice(NOUNS)}.py"
        yield import_commit("main", mark, tip, at, message, path, words.statement())
        tip = f":{mark}"
        if (branch := forks.get(number)) is None:
            continue
        name, path, parent = f"topic-{branch}", f"topics/{branch % 40}/{branch}.py", tip
        for _ in range(_COMMITS_PER_BRANCH):
            mark, content = mark + 1, words.module(1)
            yield import_commit(name, mark, parent, at, words.subject(), path, content)
            parent = f":{mark}"
        if branch % 4 < 2:
            mark, parents = mark + 1, tip if branch % 4 else f"{tip}\nmerge {parent}"
            yield import_commit("main", mark, parents, at, f"{words.subject()} (#{branch})", path, content)
            tip = f":{mark}"


def old_project(sandbox: Sandbox, *, commits: int, branches: int, open_cards: int) -> Repo:
    """Half of its branches have landed."""
    repo = project(sandbox, "old", open_cards=open_cards)
    repo.git("fast-import", "--quiet", stdin="".join(_history(repo.head(), commits, branches, open_cards)))
    repo.git("reset", "-q", "--hard")
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.git("pack-refs", "--all")
    return repo
