"""The right side of the board: the part of `sess status` that it shows for one session."""

from collections.abc import Iterable, Sequence

from textual.content import Content

from sess.agents.client import Session
from sess.agents.texts import reply_of
from sess.base.errors import SessError
from sess.base.text import count, one_line, safe
from sess.cli.list_table import pr_words
from sess.cli.needs import prompt_lines
from sess.cli.past import whereabouts
from sess.cli.selection import with_index
from sess.cli.ui.widgets import CYAN, MAGENTA, RED, lines, paragraphs, text
from sess.fleet.groups import Line
from sess.fleet.listing import WATCH_CACHE_SECONDS
from sess.ledger.model import OwnedFile
from sess.ledger.select_session import subject_of
from sess.ledger.session_place import worktree_of
from sess.ledger.workspace import empty_worktree, open_workspace
from sess.repo.github.model import PullRequest

_MOST_FILES = 8
_LONGEST_REPLY = 20_000


def _section(title: str, parts: Iterable[Content]) -> Content:
    body = lines(parts)
    return lines([text(title, f"bold {CYAN}"), body]) if body else body


def heading(line: Line, topic: str = "") -> Content:
    row = line.row
    name = text(one_line(row.name), "bold")
    if topic.casefold() not in row.name.casefold():  # A client may name a session only by its folder.
        name += text(f"  {one_line(topic, 80)}")
    place = " · ".join(filter(None, [whereabouts(row.session, row.worktree), row.branch]))
    top = lines([name, text(one_line(place), "dim")])
    if row.prompt:  # The next step would only repeat its start.
        return paragraphs([top, _section("Asks", map(text, prompt_lines(row.prompt, whole=True)))])
    return lines([top, text(one_line(line.step), MAGENTA)])


def _files(files: Sequence[OwnedFile]) -> Content:
    parts = []
    for file in files[:_MOST_FILES]:
        remark = f"{file.dirty.change}, shared" if file.owner == "shared" else file.dirty.change
        parts.append(text(one_line(file.path)) + text(f"  {remark}", "dim"))
    if len(files) > _MOST_FILES:
        rest = count(len(files) - _MOST_FILES, "more file")
        parts.append(text(f"… and {rest}; `sess close` lists them", "dim"))
    return _section("Uncommitted files", parts)


def _pull_request(pr: PullRequest) -> Content:
    parts = [text(one_line(f"#{pr.number} {pr.title}")), text(one_line(pr_words(pr)))]
    if pr.failing_checks:
        parts.append(text(one_line(f"Failing: {', '.join(pr.failing_checks)}"), RED))
    return _section("Pull request", [*parts, text(pr.url, "dim")])


def full_pane(line: Line, live: Sequence[Session], offline: bool) -> Content:
    from sess.ledger.gather import gather

    row = line.row
    try:
        root = worktree_of(row.session, None) or empty_worktree()
        workspace = with_index(open_workspace(root, offline=offline), live)
        situation = gather(workspace, subject_of(row.session), live, pr_max_age=WATCH_CACHE_SECONDS)
    except SessError as error:
        return paragraphs([heading(line), text(safe(str(error)), RED)])
    items = []
    for item in situation.ledger.items:
        if item.is_open and item.kind != "repository":
            items.append(text(f"[{item.status}] ", "dim") + text(item.text))
    files = [file for file in situation.files if file.owner in ("mine", "shared")]
    sections = [heading(line, situation.ledger.topic), _section("Open items", items), _files(files)]
    pr = row.pr
    if not row.session.live and situation.checkout.branch == row.branch:
        pr = situation.pr.pr
    if pr:
        sections.append(_pull_request(pr))
    replied = [turn for turn in situation.digest.turns if turn.reply_at]
    reply = reply_of(replied[-1]) if replied else ""
    if len(reply) > _LONGEST_REPLY:
        reply = f"… (`sess show` prints the start)\n{reply[-_LONGEST_REPLY:]}"
    return paragraphs([*sections, _section("Last reply", [text(reply)])])
