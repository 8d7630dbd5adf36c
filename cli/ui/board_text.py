"""What the board shows: the list of sessions, and the pane for one of them."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from sess.base.text import count, one_line, safe
from sess.cli.list_formats import COLOURS, pr_words
from sess.cli.past import whereabouts
from sess.cli.ui.board_data import Details, Entry, Section
from sess.cli.ui.widgets import CYAN, RED, YELLOW, Row, lines, paragraphs, shortened, text
from sess.fleet.prompts import Prompt, describe
from sess.repo.checkout import repository_name
from sess.repo.github.model import PullRequest

SessionKey = tuple[str, str]
_MOST_FILES = 8
_LONGEST_REPLY = 20_000


def _name(entry: Entry) -> str:
    return f" {entry.tree}{one_line(entry.name)}"


def session_rows(sections: Sequence[Section], width: int) -> list[Row[SessionKey]]:
    """Return a heading for each section, and a line of at most `width` columns for each session."""
    widest = max((cell_len(_name(entry)) for section in sections for entry in section.entries), default=0)
    name_width = min(widest, max(width // 2, 30))
    rows: list[Row[SessionKey]] = []
    for section in sections:
        colour = f"ansi_{COLOURS[section.bucket]}" if section.bucket in COLOURS else "dim"
        rows.append(Row(None, text(section.title, f"bold {colour}")))
        for entry in section.entries:
            label = text(set_cell_size(shortened(_name(entry), name_width), name_width))
            if width - name_width > 10:
                label += text(f"  {one_line(entry.step)}", "dim")
            rows.append(Row(entry.session.key, label))
    return rows


def _section(title: str, parts: Iterable[Content]) -> Content:
    body = lines(parts)
    return lines([text(title, f"bold {CYAN}"), body]) if body else body


def _prompt(prompt: Prompt) -> Content:
    parts = []
    for question in prompt.questions:
        parts.append(text(one_line(question.text)))
        parts += [text(f"  • {one_line(option.label)}") for option in question.options]
    if not prompt.questions:
        parts.append(text(describe(prompt)))
    if prompt.kind == "plan":
        parts.append(text(safe(prompt.about)))
    return _section("Asks", parts)


def _pull_request(pr: PullRequest) -> Content:
    parts = [text(one_line(f"#{pr.number} {pr.title}")), text(one_line(pr_words(pr)))]
    if pr.failing_checks:
        parts.append(text(one_line(f"Failing: {', '.join(pr.failing_checks)}"), RED))
    return _section("Pull request", [*parts, text(pr.url, "dim")])


def _files(details: Details) -> Content:
    parts = []
    for file in details.files[:_MOST_FILES]:
        remark = f"{file.dirty.change}, shared" if file.owner == "shared" else file.dirty.change
        parts.append(text(one_line(file.path)) + text(f"  {remark}", "dim"))
    if len(details.files) > _MOST_FILES:
        rest = count(len(details.files) - _MOST_FILES, "more file")
        parts.append(text(f"… and {rest}; `sess close` lists them", "dim"))
    return _section("Uncommitted files", parts)


def _reply(details: Details) -> Content:
    reply = safe(details.reply).strip()
    if len(reply) > _LONGEST_REPLY:
        reply = f"… (`sess show` prints the start)\n{reply[-_LONGEST_REPLY:]}"
    return _section("Last reply", [text(reply)])


def session_pane(entry: Entry, details: Details | None) -> Content:
    """Return all that is known of a session. `details` is None while they are being read."""
    place = whereabouts(entry.session, repository_name(entry.session.cwd))
    heading = [
        text(one_line(entry.name), "bold"),
        text(one_line(f"{place} · {entry.branch}" if entry.branch else place), "dim"),
        text(one_line(entry.step), YELLOW),
    ]
    if details and details.topic not in entry.name:  # A client may name a session only by its folder.
        heading[0] += text(f"  {one_line(details.topic, 80)}")
    sections = [lines(heading)]
    if entry.row and entry.row.prompt:
        sections.append(_prompt(entry.row.prompt))
    if details is None:
        return paragraphs([*sections, text("Reading…", "dim")])
    items = [text(f"[{item.status}] ", "dim") + text(item.text) for item in details.open_items]
    sections += [text(safe(details.problem), RED), _section("Open items", items), _files(details)]
    pr = entry.row.pr if entry.row else details.pr
    if pr:
        sections.append(_pull_request(pr))
    return paragraphs([*sections, _reply(details)])
