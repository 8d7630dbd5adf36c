"""Keep cards: bugs, debts and gaps that outlive a session."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os.path import basename
from typing import Annotated

from sess.base.errors import SessError, UsageError
from sess.base.files import LEDGER_LIMIT, decode, inside, read_text
from sess.base.notices import warn
from sess.base.text import clip, listing, one_line, safe
from sess.cards.folder import card_files, card_ids, read_cards, warn_of_misnamed
from sess.cards.grammar import parse_card
from sess.cards.ids import id_of_file, named_ids, parse_type
from sess.cards.model import BLOCK_KINDS, Card, Verdict
from sess.cards.plan import marked_steps, next_step, plan_steps
from sess.cli.interrupts import finishing
from sess.cli.options import Common, argument, flag, option
from sess.cli.output import Style, Styled, show, show_json, tell
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace, open_workspace

CardId = Annotated[str, argument("ID", "The card's ID, such as BUG-7k2f.")]


def _id_in(name: str) -> str:
    """Return the ID in an argument, which may also be the path of a card."""
    return id_of_file(name) or id_of_file(f"{name.strip()}.md") or name.strip()


def _find(workspace: Workspace, name: str) -> Card:
    """Return the open card that an argument names."""
    cards_dir = workspace.settings.cards_dir
    files = card_files(workspace.root, cards_dir)
    paths = [path for path in files if basename(path) == basename(name)]
    if not paths:
        paths = [path for path, card_id in files.items() if card_id.lower() == _id_in(name).lower()]
    if len(paths) > 1:
        hint = "Name one by its path. `sess card renumber PATH` gives it an ID of its own."
        raise SessError(f"{listing(paths)} have the same ID.", hint)
    file = read_text(inside(workspace.root, paths[0])) if paths else None
    if file:
        return parse_card(file.text, files[paths[0]], paths[0])
    similar = named_ids(_id_in(name), files.values())
    hint = f"Did you mean {similar[0]}?" if similar else "`sess card list` shows those that are open."
    raise SessError(f"There is no card {one_line(name, 60)} in {cards_dir}.", hint)


def _open(common: Common, *, writes: bool = False) -> Workspace:
    if common.session is not None:
        from sess.cli.selection import follow_named_session

        follow_named_session(common, writes=writes)
    return open_workspace(common.folder)


def _author(common: Common, workspace: Workspace) -> Subject:
    """Return the named session, or the calling one, or the person. Never one that merely works here."""
    from sess.agents.clients import calling_session, live_sessions
    from sess.agents.reading import read_digest
    from sess.ledger.select_session import choose_subject, own_subject, subject_of

    if common.session is not None:
        author = choose_subject(workspace, common.session, live_sessions())
    elif caller := calling_session():
        author = subject_of(caller, is_caller=True)
    else:
        author = own_subject(workspace)
    if author.session:
        with suppress(SessError):
            read_digest(author.session)  # A secret that its prompts gave away is then masked in the card.
    return author


def _text(typed: str) -> str:
    """Return the argument, or standard input if it is `-`."""
    if typed != "-":
        return typed
    return decode(sys.stdin.buffer.read(LEDGER_LIMIT + 1), "The input").text


def _has_words(card: Card, words: Sequence[str]) -> bool:
    parts = [card.id, card.summary, *card.fields.values(), *(block.body for block in card.blocks)]
    text = " ".join(" ".join(parts).casefold().split())
    return all(word.casefold() in text for word in words)


def _progress(card: Card) -> dict[str, int] | None:
    steps = marked_steps(card)
    return {"done": sum(step.done for step in steps), "total": len(steps)} if steps else None


def _json(card: Card, verdict: Verdict | None = None) -> dict[str, object]:
    """Return the keys that every card has in JSON."""
    return {
        "id": card.id,
        "type": card.type,
        "summary": card.summary,
        "logged": card.logged,
        "path": card.path,
        "progress": _progress(card),
        "verdict": verdict.verdict if verdict else None,
        "evidence": verdict.evidence if verdict else None,
    }


def _full_json(card: Card) -> dict[str, object]:
    """Return everything that is read from a card, with its secrets masked."""
    blocks = [block._replace(heading=safe(block.heading), body=safe(block.body)) for block in card.blocks]
    return {
        **_json(card),
        "fields": {label: safe(value) for label, value in card.fields.items()},
        "blocks": [block._asdict() for block in blocks],
        "steps": [{"label": step.label, "text": step.text, "done": step.done} for step in plan_steps(card)],
        "next_step": next_step(card),
        "text": safe(card.text),
    }


def _show_table(cards: Sequence[Card], verdicts: Mapping[str, Verdict]) -> None:
    """Print a line for each card, and its verdict below it. `verdicts` are by path."""
    progress = ["{done}/{total}  ".format(**steps) if steps else "" for steps in map(_progress, cards)]
    id_width = max(len(card.id) for card in cards)
    progress_width = max(map(len, progress))
    room = sys.maxsize
    if sys.stdout.isatty():
        room = max(shutil.get_terminal_size().columns - id_width - progress_width - 14, 20)
    for card, steps in zip(cards, progress, strict=True):
        details = Styled(f"  {card.logged or 'undated':10}  {steps.rjust(progress_width)}", "dim")
        show(Styled(card.id.ljust(id_width), "bold"), details, clip(card.summary, room))
        if card.path in verdicts:
            _, verdict, evidence = verdicts[card.path]
            label = f"  {verdict}: "
            style: Style = "green" if verdict == "resolve" else "yellow"
            show(Styled(label, style), evidence, indent=len(label))


def list_cards(
    common: Common,
    words: Annotated[
        list[str] | None, argument("[WORDS]...", "Keep the cards that hold all of these, in any case.")
    ] = None,
    card_type: Annotated[str | None, option("--type", "TYPE", "Keep one type: BUG, DEBT or GAP.")] = None,
    finished: Annotated[
        bool, flag("--finished", "Sweep for cards that look finished, and give the evidence.")
    ] = False,
) -> int:
    """List the open cards, oldest first, with each Plan's progress.

    Example: sess card list login --type BUG
    """
    workspace = _open(common)
    cards_dir = workspace.settings.cards_dir
    cards = open_cards = read_cards(workspace.root, cards_dir)
    warn_of_misnamed(workspace.root, cards_dir)
    if card_type is not None:
        wanted_type = parse_type(card_type)
        cards = [card for card in cards if card.type == wanted_type]
    if words:
        cards = [card for card in cards if _has_words(card, words)]
    shown = cards
    verdicts = {}
    if finished:
        from sess.ledger.backlog.sweep import sweep

        verdicts = {verdict.card.path: verdict for verdict in sweep(workspace, open_cards)}
        shown = [card for card in cards if card.path in verdicts]
    if common.json:
        show_json([_json(card, verdicts.get(card.path)) for card in cards])
    elif shown:
        _show_table(shown, verdicts)
    elif cards:
        show("No card looks finished.")
    elif open_cards:
        show("No open card matches.")
    else:
        show(f"No open cards in {cards_dir}.")
    return 0


def show_card(common: Common, name: CardId) -> int:
    """Print a card. A resolved one is found in git history.

    Example: sess card show BUG-7k2f
    """
    workspace = _open(common)
    resolved: dict[str, str | None] | None = None
    ending = ""
    card_id = _id_in(name)
    found = None
    if card_id not in card_ids(workspace.root, workspace.settings.cards_dir):
        from sess.ledger.backlog.sweep import find_deleted

        found = find_deleted(workspace, card_id)
    if found is None:
        card = _find(workspace, name)
    else:
        card, deletion = found
        if card.id != card_id:
            ending = f"\n\n{card_id} was renumbered to {card.id}."
        elif deletion:
            resolved = {
                "commit": deletion.id,
                "date": deletion.date,
                "message": safe(deletion.message).strip(),
            }
            subject = one_line(deletion.subject)
            ending = f"\n\n{card.id} was resolved on {deletion.date} in {deletion.id[:7]}: {subject}"
        else:
            resolved = dict.fromkeys(("commit", "date", "message"))
            ending = f"\n\n{card.id} is resolved. Its deletion is not committed yet."
    if common.json:
        show_json({**_full_json(card), "resolved": resolved})
    else:
        show(safe(card.text).rstrip("\n"), Styled(ending, "bold"))
    return 0


def log(
    common: Common,
    card_type: Annotated[str, argument("TYPE", "BUG (broken), DEBT (decaying) or GAP (missing).")],
    summary: Annotated[str, argument("SUMMARY", "One line.")],
    problem: Annotated[
        str, option("--problem", "TEXT", "What is wrong, in full; - reads standard input.")
    ] = "",
    area: Annotated[str, option("--area", "TEXT", "The files or module concerned.")] = "",
    source: Annotated[str, option("--source", "TEXT", "Where it came up.")] = "",
    prior: Annotated[str, option("--prior", "TEXT", "The suspected cause or fix.")] = "",
) -> int:
    """Open a card for work that is left unfinished.

    Example: sess card log BUG "Login drops the redirect" --area src/login.py
    """
    from sess.ledger.backlog.card_writes import log_card
    from sess.ledger.backlog.new_cards import likely_duplicates

    workspace = _open(common, writes=True)
    similar = likely_duplicates(read_cards(workspace.root, workspace.settings.cards_dir), summary, area)[:3]
    fields = {"problem": _text(problem), "area": area, "source": source, "prior": prior}
    with finishing():
        card = log_card(workspace, _author(common, workspace), card_type, summary, **fields)
    for other in similar:
        warn(f"{card.id} may be a duplicate of {other.id}: {clip(other.summary, 80)}")
    if common.json:
        show_json({**_json(card), "duplicates": [other.id for other in similar]})
    else:
        show("Logged ", Styled(card.id, "bold"), f" in {card.path}")
    return 0


def append(
    common: Common,
    name: CardId,
    kind: Annotated[str, argument("KIND", "plan, progress, amendment, design or verdict.")],
    text: Annotated[str, argument("TEXT", "Markdown; - reads standard input.")],
) -> int:
    """Add a dated block at the end of a card. Nothing above it changes.

    Example: sess card append BUG-7k2f progress "Step 1 done. Next step: 2"
    """
    from sess.ledger.backlog.card_writes import append_block

    kind = kind.strip().lower()
    body = _text(text)
    if kind not in BLOCK_KINDS:
        raise UsageError(f"{kind!r} is not a kind of block.", f"The kinds are {listing(BLOCK_KINDS, 5)}.")
    if not one_line(body):
        raise UsageError("The text is empty.", "Say what the block should hold.")
    workspace = _open(common, writes=True)
    card = _find(workspace, name)
    with finishing():
        append_block(workspace, _author(common, workspace), card, kind, body)
    if common.json:
        show_json({**_json(_find(workspace, card.path)), "appended": kind})
    else:
        show(f"Added {kind.capitalize()} to {card.path}")
    return 0


def resolve(
    common: Common,
    name: CardId,
    why: Annotated[str, option("--why", "TEXT", "The reason, for the commit that records it.")] = "",
) -> int:
    """Delete a card that is finished or dropped. The next commit records why.

    Example: sess card resolve BUG-7k2f --why "The redirect is kept"
    """
    from sess.ledger.backlog.card_writes import resolve_card

    workspace = _open(common, writes=True)
    card = _find(workspace, name)
    with finishing():
        message, copy = resolve_card(workspace, _author(common, workspace), card, why)
    if copy:
        warn(f"{card.id} had text that was never committed. A copy is in {copy}")
    if common.json:
        show_json({**_json(card), "message": message, "copy": str(copy) if copy else None})
    else:
        show(f"Resolved {card.id}: deleted {card.path}")
        if message:
            tell("`sess commit` records it, with the reason: ", message)
    return 0


def renumber(common: Common, name: CardId) -> int:
    """Give a card a fresh ID, and update the files that refer to it.

    Example: sess card renumber BUG-013
    """
    from sess.ledger.backlog.renumber import renumber_card

    workspace = _open(common, writes=True)
    card = _find(workspace, name)
    with finishing():
        new_path, updated = renumber_card(workspace, _author(common, workspace), card)
    renumbered = _find(workspace, new_path)
    if common.json:
        show_json({**_json(renumbered), "old_id": card.id, "updated": updated})
        return 0
    show(f"Renumbered {card.id} to ", Styled(renumbered.id, "bold"), f" in {new_path}")
    for path in updated:
        show(f"Updated {path}")
    if card.path in updated:
        tell(f"{card.path} now holds the other card. Resolve any other conflict, then `git add` these files.")
    return 0


SUBCOMMANDS = {
    "list": list_cards,
    "show": show_card,
    "log": log,
    "append": append,
    "resolve": resolve,
    "renumber": renumber,
}
