"""Keep cards: bugs, debts and gaps that outlive a session."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from sess.base.errors import SessError, UsageError
from sess.base.files import LEDGER_LIMIT, TextFile, decode, inside, read_text
from sess.base.notices import warn
from sess.base.text import clip, listing, one_line, safe
from sess.cards.folder import CardFile, card_files, card_ids, load_card, read_cards, warn_of_misnamed
from sess.cards.ids import id_of_file, named_ids, parse_type
from sess.cards.model import BLOCK_KINDS, Card
from sess.cli.card_output import card_json, full_card_json, show_resolved, show_table
from sess.cli.interrupts import finishing
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell
from sess.ledger.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from sess.ledger.model import Subject

CardId = Annotated[str, typer.Argument(metavar="ID", help="The card's ID, such as BUG-7k2f.")]


def _id_in(name: str) -> str:
    """Return the ID in an argument, which may also be the path of a card."""
    return id_of_file(name.rpartition("/")[2]) or id_of_file(f"{name.strip()}.md") or name.strip()


def _matching_files(workspace: Workspace, name: str) -> list[CardFile]:
    files = card_files(workspace.root, workspace.settings.cards_dir)
    by_path = [file for file in files if file.path == name]
    return by_path or [file for file in files if file.id.lower() == _id_in(name).lower()]


def _find(workspace: Workspace, name: str) -> Card:
    """Return the open card that an argument names."""
    files = _matching_files(workspace, name)
    if len(files) > 1:
        paths = listing([file.path for file in files])
        hint = "Name one by its path. `sess card renumber PATH` gives it an ID of its own."
        raise SessError(f"{paths} have the same ID.", hint)
    if files and (card := load_card(workspace.root, files[0])):
        return card
    cards_dir = workspace.settings.cards_dir
    similar = named_ids(_id_in(name), card_ids(workspace.root, cards_dir))
    hint = f"Did you mean {similar[0]}?" if similar else "`sess card list` shows those that are open."
    raise SessError(f"There is no card {one_line(name, 60)} in {cards_dir}.", hint)


def _open(common: Common, *, writes: bool) -> Workspace:
    if common.session is not None:
        from sess.cli.selection import follow_named_session

        follow_named_session(common, writes=writes)
    return open_workspace(common.folder)


def _author(common: Common, workspace: Workspace) -> "Subject":
    """Return the named session, or the calling one, or the person. Never one that merely works here."""
    from sess.agents.clients import calling_session, live_sessions
    from sess.ledger.select_session import choose_subject, own_subject, subject_of

    if common.session is not None:
        return choose_subject(workspace, common.session, live_sessions())
    caller = calling_session()
    return subject_of(caller, is_caller=True) if caller else own_subject(workspace)


def _text(argument: str) -> str:
    """Return the argument, or standard input if it is `-`."""
    if argument != "-":
        return argument
    return decode(sys.stdin.buffer.read(LEDGER_LIMIT + 1), "The input").text


def _has_words(card: Card, words: Sequence[str]) -> bool:
    parts = [card.id, card.summary, *card.fields.values(), *(block.body for block in card.blocks)]
    text = " ".join(" ".join(parts).casefold().split())
    return all(word.casefold() in text for word in words)


def list_cards(
    common: Common,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]...", help="Keep the cards that hold all of these, in any case."),
    ] = None,
    card_type: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Keep one type: BUG, DEBT or GAP.")
    ] = None,
    finished: Annotated[
        bool, typer.Option("--finished", help="Sweep for cards that look finished, and give the evidence.")
    ] = False,
) -> int:
    """List the open cards, oldest first, with each Plan's progress.

    Example: sess card list login --type BUG
    """
    workspace = _open(common, writes=False)
    cards_dir = workspace.settings.cards_dir
    cards = open_cards = read_cards(workspace.root, cards_dir)
    warn_of_misnamed(workspace.root, cards_dir)
    if card_type is not None:
        wanted_type = parse_type(card_type)
        cards = [card for card in cards if card.type == wanted_type]
    if words:
        cards = [card for card in cards if _has_words(card, words)]
    verdicts = {}
    if finished:
        from sess.ledger.backlog.sweep import sweep

        verdicts = {verdict.card.path: verdict for verdict in sweep(workspace, cards=open_cards)}
    shown = [card for card in cards if card.path in verdicts] if finished else cards
    if common.json:
        show_json([card_json(card, verdicts.get(card.path)) for card in cards])
    elif shown:
        show_table(shown, verdicts)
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
    workspace = _open(common, writes=False)
    if not _matching_files(workspace, name) and id_of_file(f"{_id_in(name)}.md"):
        from sess.ledger.backlog.resolved import find_resolved

        if resolved := find_resolved(workspace.git, workspace.settings.cards_dir, _id_in(name)):
            show_resolved(resolved, common.json)
            return 0
    card = _find(workspace, name)
    text = (read_text(inside(workspace.root, card.path)) or TextFile()).text
    if common.json:
        show_json({**full_card_json(card, text), "resolved": None})
    else:
        show(safe(text).rstrip("\n"))
    return 0


def log(
    common: Common,
    card_type: Annotated[
        str, typer.Argument(metavar="TYPE", help="BUG (broken), DEBT (decaying) or GAP (missing).")
    ],
    summary: Annotated[str, typer.Argument(metavar="SUMMARY", help="One line.")],
    problem: Annotated[
        str, typer.Option(metavar="TEXT", help="What is wrong, in full; - reads standard input.")
    ] = "",
    area: Annotated[str, typer.Option(metavar="TEXT", help="The files or module concerned.")] = "",
    source: Annotated[str, typer.Option(metavar="TEXT", help="Where it came up.")] = "",
    prior: Annotated[str, typer.Option(metavar="TEXT", help="The suspected cause or fix.")] = "",
) -> int:
    """Open a card for work that is left unfinished.

    Example: sess card log BUG "Login drops the redirect" --area src/login.py
    """
    from sess.ledger.backlog.card_edits import likely_duplicates
    from sess.ledger.backlog.card_writes import log_card

    workspace = _open(common, writes=True)
    similar = likely_duplicates(read_cards(workspace.root, workspace.settings.cards_dir), summary, area)[:3]
    fields = {"problem": _text(problem), "area": area, "source": source, "prior": prior}
    with finishing():
        card = log_card(workspace, _author(common, workspace), card_type, summary, fields)
    for other in similar:
        warn(f"{card.id} may be a duplicate of {other.id}: {clip(other.summary, 80)}")
    if common.json:
        show_json({**card_json(card), "duplicates": [other.id for other in similar]})
    else:
        show("Logged ", Styled(card.id, "bold"), f" in {card.path}")
    return 0


def append(
    common: Common,
    name: CardId,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="plan, progress, amendment, design or verdict.")
    ],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Markdown; - reads standard input.")],
) -> int:
    """Add a dated block at the end of a card. Nothing above it changes.

    Example: sess card append BUG-7k2f progress "Step 1 done. Next step: 2"
    """
    from sess.ledger.backlog.card_writes import append_block

    kind, body = kind.strip().lower(), _text(text)
    if kind not in BLOCK_KINDS:
        raise UsageError(f"{kind!r} is not a kind of block.", f"The kinds are {listing(BLOCK_KINDS, 5)}.")
    if not one_line(body):
        raise UsageError("The text is empty.", "Say what the block should hold.")
    workspace = _open(common, writes=True)
    card = _find(workspace, name)
    with finishing():
        append_block(workspace, _author(common, workspace), card, kind, body)
    if common.json:
        show_json({**card_json(_find(workspace, card.path)), "appended": kind})
    else:
        show(f"Added {kind.capitalize()} to {card.path}")
    return 0


def resolve(
    common: Common,
    name: CardId,
    why: Annotated[
        str, typer.Option(metavar="TEXT", help="The reason, for the commit that records it.")
    ] = "",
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
        show_json({**card_json(card), "message": message, "copy": str(copy) if copy else None})
    else:
        show(f"Resolved {card.id}: deleted {card.path}")
        if message:
            tell("`sess commit` records it, with the reason: ", message)
    return 0


def renumber(common: Common, name: CardId) -> int:
    """Give a card a fresh ID, and update the files that refer to it.

    Example: sess card renumber BUG-013
    """
    from sess.ledger.backlog.card_writes import renumber_card

    workspace = _open(common, writes=True)
    card = _find(workspace, name)
    with finishing():
        result = renumber_card(workspace, _author(common, workspace), card)
    updated = [path for path, content in result.contents.items() if content and path != result.path]
    if common.json:
        show_json({**card_json(_find(workspace, result.path)), "old_id": card.id, "updated": updated})
        return 0
    show(f"Renumbered {card.id} to ", Styled(result.id, "bold"), f" in {result.path}")
    for path in updated:
        show(f"Updated {path}")
    if result.was_conflicted:
        tell(f"{card.path} now holds the other card. `git add` these files, then finish the merge or rebase.")
    return 0


SUBCOMMANDS = {
    "list": list_cards,
    "show": show_card,
    "log": log,
    "append": append,
    "resolve": resolve,
    "renumber": renumber,
}
