"""What the pick shows: its heading, its rows, and the pane for a move or a file."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from sess.base.errors import SessError
from sess.base.frontmatter import find_frontmatter
from sess.base.text import clip, count, listing, one_line, safe, spelled_out
from sess.cli.close.offer import Offer, left_dirty
from sess.cli.ui.widgets import CYAN, GREEN, MAGENTA, RED, Row, checkbox, lines, paragraphs, shortened, text
from sess.closeout.moves import Move
from sess.closeout.moves.compose import as_picked, partial_files
from sess.ledger.model import OwnedFile
from sess.repo.partial import Part, diff_lines

_WIDEST_NAME, _LONGEST_LISTING = 40, 50
_MOST_DIFFS = 10
_MOST_DIFF_LINES = 1000
_LONGEST_DIFF_LINE = 1000
_OWNERS = {"mine": "This session's", "shared": "Shared", "other": "Another's", "unknown": "Author unknown"}
_LINE_STYLES = {"+": GREEN, "-": RED, "@": CYAN}


def heading(offer: Offer) -> Content:
    """Return one line that says which close this is. What matters least comes last, where it may be cut."""
    plan, situation = offer.review.plan, offer.review.situation
    shape = text("Done-close", f"bold {GREEN}")
    if plan.wishes.commit_only:
        shape = text("Commit", f"bold {GREEN}")
    elif plan.shape == "park":
        shape = text("Park-close", f"bold {MAGENTA}")
    name = one_line(situation.subject.name)
    place = f"on {plan.branch or 'a detached HEAD'} in {situation.workspace.root.name}"
    if situation.ledger.topic.casefold() not in name.casefold():  # The name may be only an id.
        place += f" · {situation.ledger.topic}"
    return shape + text(f" for {shortened(name, _WIDEST_NAME)} ", "bold") + text(one_line(place), "dim")


def remarks_on(offer: Offer) -> Iterator[str]:
    """Yield what the person should know about the plan, whichever row the cursor is on."""
    plan = offer.review.plan
    if offer.review.gate:
        yield one_line(f"Still running, so there is nothing to pick yet: {offer.review.gate[0].what}", 150)
    if plan.reason:
        yield one_line(f"Parks: {plan.reason}", 150)
    if plan.undelivered:
        yield one_line(f"Closes as done, with this still open: {listing(plan.undelivered.open)}", 150)
    deferred = [item.text for item in plan.deferred_without_card(offer.ticked)]
    if deferred:
        yield one_line(f"Deferred, and still offered by `sess resume`: {listing(deferred)}", 150)


def left_alone(offer: Offer, offers: Sequence[Offer]) -> Content:
    """Return the words for the files of the offer's worktree that no ticked row of any offer commits."""
    paths = [file.path for file in left_dirty(offer, offers)]
    names = listing(paths)
    if len(names) > _LONGEST_LISTING:
        names = count(len(paths), "file")
    return text(one_line(f"Left alone: {names}") if paths else "")


def move_label(move: Move, is_ticked: bool) -> Content:
    label = checkbox(is_ticked) + text(one_line(move.summary))
    if move.evidence:
        label += text(f" — {one_line(move.evidence, 200)}", "dim" if move.default else MAGENTA)
    return label


def file_rows(offer: Offer, name_width: int) -> list[Row[str]]:
    committed, parts = offer.committed, partial_files(offer.review.plan, offer.ticked)
    rows = []
    for file in offer.review.situation.files:
        box = text("[~] ", GREEN) if file.path in parts else checkbox(file.path in committed)
        folder, _, name = one_line(file.path).rstrip("/").rpartition("/")
        rows.append(Row(file.path, box + text(shortened(name, name_width)) + text(f" {folder}", "dim")))
    return rows


def _diff(offer: Offer, file: OwnedFile, part: Part | None) -> Content:
    try:
        found = diff_lines(offer.review.situation.workspace.git, file.dirty, part)
    except (SessError, OSError) as error:  # The file may have changed since the plan was made.
        found = [f"Its diff cannot be shown: {error}"]
    shown = [text(one_line(file.path), "bold") + text(f"  {file.dirty.change}", "dim")]
    if part:
        shown.append(text("Only these hunks go in. The rest stays in the worktree.", MAGENTA))
    for line in safe(spelled_out("\n".join(found[:_MOST_DIFF_LINES]))).split("\n"):
        shown.append(text(clip(line, _LONGEST_DIFF_LINE), _LINE_STYLES.get(line[:1], "")))
    if len(found) > _MOST_DIFF_LINES:
        shown.append(text(f"… and {count(len(found) - _MOST_DIFF_LINES, 'more line')}", "dim"))
    return lines(shown).rstrip()


def file_pane(offer: Offer, path: str) -> Content:
    file = next(file for file in offer.review.situation.files if file.path == path)
    whose = _OWNERS[file.owner]
    reason = text(one_line(f"{whose}: {file.reason}" if file.reason else whose), "dim")
    return lines([reason, _diff(offer, file, partial_files(offer.review.plan, offer.ticked).get(path))])


def _draft(move: Move) -> Content:
    draft = move.draft or ""
    frontmatter = find_frontmatter(draft)
    if frontmatter:
        draft = draft[frontmatter.end :]
    draft_lines = safe(draft).strip("\n").split("\n")
    if move.edits and all(line[:1] in "+-" for line in draft_lines):  # It shows a splice as a diff.
        return lines(text(line, _LINE_STYLES.get(line[:1], "")) for line in draft_lines)
    return lines(text(line, "bold" if line.startswith("#") else "") for line in draft_lines)


def move_pane(offer: Offer, move_id: str) -> Content:
    """Return the move's cautions, what it would write, and for a commit the diff."""
    move = next((move for move in as_picked(offer.review.plan, offer.ticked) if move.id == move_id), None)
    if move is None:
        return text("")
    facts = [text(one_line(move.summary), "bold")]
    if move.paths:
        most_named = 3 if move.kind == "commit" else len(move.paths)  # A commit's diff names the rest.
        facts[0] += text(one_line(f": {listing(move.paths, most_named)}"))
    if move.evidence:
        facts.append(text(safe(move.evidence), "" if move.default else MAGENTA))
    if move.blast:
        facts.append(text(safe(move.blast), "dim"))
    for relation, others in (("requires", move.requires), ("excludes", move.excludes)):
        if others:
            facts.append(text(f"{relation} {listing(others, 5)}", "dim"))
    sections = [lines(facts), _draft(move)]
    if move.kind == "commit":
        paths, parts = set(move.paths), partial_files(offer.review.plan, [move])
        files = [file for file in offer.review.situation.files if file.path in paths]
        sections += [_diff(offer, file, parts.get(file.path)) for file in files[:_MOST_DIFFS]]
        if len(files) > _MOST_DIFFS:
            sections.append(text(f"… and {count(len(files) - _MOST_DIFFS, 'more file')}: press f.", "dim"))
    return paragraphs(sections)
