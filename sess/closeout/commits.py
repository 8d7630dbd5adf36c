"""From the picked rows to the commits that they come to. Pure, so a saved plan always gives the same ones."""

import posixpath
from collections.abc import Mapping, Sequence

from sess.base.text import listing, safe
from sess.cards.ids import id_of_file
from sess.closeout.message import draft_message, wrapped
from sess.closeout.moves import Move
from sess.closeout.plan import Commit, Plan

MAIN_ROW = "commit"


def compose_commits(plan: Plan, picked: Sequence[Move]) -> list[Commit]:
    """One commit, unless `commit` notes split it. A declined row's paths and words are in none."""
    basis, rows = plan.basis, [move for move in picked if move.kind == "commit"]
    with_main = any(row.id == MAIN_ROW for row in rows)
    writers = [move for move in picked if move.edits and with_main]
    work = [path for row in rows for path in (basis.work if row.id == MAIN_ROW else row.paths)]
    written = [edit.path for move in writers for edit in move.edits]
    removed = {edit.path for move in writers for edit in move.edits if edit.delete}
    work = [path for path in work if not (path in removed and path in basis.left_out)]  # Never committed.
    paths = list(dict.fromkeys((*work, *(path for path in written if path not in basis.left_out))))
    if not paths:
        return []
    # The words for the work come from the first row that has any.
    drafts = [basis.work_message if row.id == MAIN_ROW else row.draft for row in rows]
    reasons = _reasons(plan, writers, paths)
    drafted = next(filter(None, drafts), None) or _message_for_rows(plan, writers, paths, reasons)
    if plan.wishes.message:
        commits = [Commit(plan.wishes.message, tuple(paths))]
    else:
        commits = _split(basis.noted, paths, work, drafted)
    riders = [path for path in basis.riders if with_main and path not in (*paths, *written)]
    commits[-1] = commits[-1]._replace(paths=(*commits[-1].paths, *riders))
    noted = (*basis.noted, *basis.resolved)
    return [_with_reasons(each._replace(notes=_spent(noted, each)), reasons) for each in commits]


def _spent(noted: Sequence[Commit], commit: Commit) -> tuple[str, ...]:
    about_it = [
        note for note in noted if not note.paths or any(covers(note.paths, each) for each in commit.paths)
    ]
    return tuple(key for note in about_it for key in note.notes)


def _split(noted: Sequence[Commit], paths: Sequence[str], work: Sequence[str], drafted: str) -> list[Commit]:
    """A later note takes a path from an earlier one, and one that names no path takes the rest."""
    owner = {path: index for index, note in enumerate(noted) for path in paths if covers(note.paths, path)}
    commits = [
        Commit(note.message, taken)
        for index, note in enumerate(noted)
        if (taken := tuple(path for path in paths if owner.get(path) == index))
    ]
    rest = tuple(path for path in paths if path not in owner)
    general = next((note.message for note in reversed(noted) if not note.paths), None)
    if commits and not general and set(rest).isdisjoint(work):
        return [*commits[:-1], commits[-1]._replace(paths=commits[-1].paths + rest)]
    return [*commits, Commit(general or drafted, rest)] if rest else commits


def covers(names: Sequence[str], path: str) -> bool:
    """Whether `path` is one of these files, or lies in one of these folders."""
    return any(name in (".", path) or path.startswith(f"{name.rstrip('/')}/") for name in names)


def _message_for_rows(
    plan: Plan, writers: Sequence[Move], paths: Sequence[str], reasons: Mapping[str, str]
) -> str:
    """For a commit that holds only what the close itself writes."""
    phrases = [move.summary for move in writers if move.kind == "fix-now"]
    kind = None if phrases else "chore"
    if resolved := [card for path in reasons if (card := card_of(path))]:
        phrases.append(f"Resolve {listing(resolved)}")
    kinds = {move.kind for move in writers}
    # Beside changes to other files, a card's ID would read as work on that card.
    if kinds & {"progress", "ledger-write"}:
        only_ledgers = kinds <= {"progress", "ledger-write", "log", "triage", "resolve"} and not resolved
        phrases.append(f"Park {plan.label}" if only_ledgers else "Park the session")
    told = ("fix-now", "resolve", "progress", "ledger-write")
    phrases += [
        "Add evidence to a card" if move.kind == "triage" else move.summary
        for move in writers
        if move.kind not in told
    ]
    return draft_message(plan.basis.style, phrases, paths, kind)


def card_of(path: str) -> str | None:
    return id_of_file(posixpath.basename(path))


def _reasons(plan: Plan, writers: Sequence[Move], paths: Sequence[str]) -> dict[str, str]:
    """Why each card was resolved, by its path: earlier by command, or by one of these rows."""
    earlier = {each.paths[0]: each.message for each in plan.basis.resolved if each.paths[0] in paths}
    rows = (move for move in writers if move.kind == "resolve")
    return earlier | {move.edits[-1].path: dict(move.arguments)["reason"] for move in rows}


def _with_reasons(commit: Commit, reasons: Mapping[str, str]) -> Commit:
    """A resolved card leaves nothing behind but the reason in this message, so `-m` does not displace it."""
    told = [
        wrapped(f"Resolves {card_of(path)}. {why}") for path, why in reasons.items() if path in commit.paths
    ]
    return commit._replace(message=safe("\n\n".join([commit.message.strip(), *told])))
