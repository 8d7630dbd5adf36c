"""Keep cards: bugs, debts and gaps that outlive a session."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from sess.base.errors import SessError, UsageError
from sess.base.files import LEDGER_LIMIT, TextFile, decode, inside, read_text
from sess.base.notices import warn
from sess.base.text import clip, listing, one_line, safe
from sess.cards.folder import card_files, load_card, read_cards, warn_of_misnamed
from sess.cards.grammar import parse_card, skim_card
from sess.cards.ids import id_of_file, named_ids
from sess.cards.model import BLOCK_KINDS, Card, Verdict
from sess.cards.plan import next_step, plan_steps
from sess.cli.interrupts import finishing
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, show_json, tell
from sess.cli.wrapping import wrapped
from sess.ledger.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from sess.ledger.model import Subject

CardId = Annotated[str, typer.Argument(metavar="ID", help="The card's ID, such as BUG-7k2f.")]


def _find(workspace: Workspace, name: str) -> Card:
    files = card_files(workspace.root, workspace.settings.cards_dir)
    wanted = id_of_file(name.rpartition("/")[2]) or name.strip()
    exact = [file for file in files if file.id.lower() == wanted.lower()]
    close = named_ids(wanted, [file.id for file in files])
    found = [file for file in files if file.path == name] or exact
    if len(found) > 1:
        paths = listing([file.path for file in found])
        raise SessError(f"{paths} have the same ID.", "Name one by its path, and give the other a new ID.")
    card = load_card(workspace.root, found[0]) if found else None
    if card is None:
        hint = f"Did you mean {close[0]}?" if close else "`sess card list` shows those that are open."
        raise SessError(f"There is no card {one_line(name, 60)} in {workspace.settings.cards_dir}.", hint)
    return card


def _open(common: Common, *, writes: bool) -> Workspace:
    if common.session is not None:
        from sess.cli.selection import follow_named_session

        follow_named_session(common, writes=writes)
    return open_workspace(common.folder)


def _author(common: Common, workspace: Workspace) -> "Subject":
    """The named session, else the calling one, else the person. Never a session that merely works here."""
    from sess.agents.clients import calling_session, live_sessions
    from sess.ledger.select_session import choose_subject, own_subject, subject_of

    if common.session is not None:
        return choose_subject(workspace, common.session, live_sessions())
    caller = calling_session()
    return subject_of(caller, is_caller=True) if caller else own_subject(workspace)


def _text(argument: str) -> str:
    if argument != "-":
        return argument
    return decode(sys.stdin.buffer.read(LEDGER_LIMIT + 1), "The input").text


def _row(card: Card, verdict: Verdict | None = None) -> dict[str, object]:
    return {
        "id": card.id,
        "type": card.type,
        "summary": card.summary,
        "logged": card.logged,
        "path": card.path,
        "verdict": verdict.verdict if verdict else None,
        "evidence": verdict.evidence if verdict else None,
    }


def _show_table(cards: Sequence[Card], verdicts: Mapping[str, Verdict]) -> None:
    width = max(len(card.id) for card in cards)
    room = max(shutil.get_terminal_size().columns - width - 14, 20) if sys.stdout.isatty() else sys.maxsize
    for card in cards:
        logged = Styled(f"  {card.logged or 'undated':10}  ", "dim")
        show(Styled(card.id.ljust(width), "bold"), logged, clip(card.summary, room))
        if found := verdicts.get(card.path):
            label = f"  {found.verdict}: "
            lines = wrapped(found.evidence, len(label)) if sys.stdout.isatty() else [found.evidence]
            style: Style = "green" if found.verdict == "resolve" else "yellow"
            show(Styled(label, style), f"\n{' ' * len(label)}".join(lines))


def list_cards(
    common: Common,
    finished: Annotated[
        bool, typer.Option("--finished", help="Sweep for cards that look finished, and give the evidence.")
    ] = False,
) -> int:
    """List the open cards, oldest first.

    Example: sess card list --finished
    """
    workspace = _open(common, writes=False)
    cards = read_cards(workspace.root, workspace.settings.cards_dir, parse_card if finished else skim_card)
    warn_of_misnamed(workspace.root, workspace.settings.cards_dir)
    verdicts = {}
    if finished:
        from sess.ledger.backlog.sweep import sweep

        verdicts = {found.card.path: found for found in sweep(workspace, cards=cards)}
    shown = [card for card in cards if card.path in verdicts or not finished]
    if common.json:
        show_json([_row(card, verdicts.get(card.path)) for card in cards])
    elif shown:
        _show_table(shown, verdicts)
    else:
        show("No card looks finished." if cards else f"No open cards in {workspace.settings.cards_dir}.")
    return 0


def show_card(common: Common, name: CardId) -> int:
    """Print a card.

    Example: sess card show BUG-7k2f
    """
    workspace = _open(common, writes=False)
    card = _find(workspace, name)
    text = safe((read_text(inside(workspace.root, card.path)) or TextFile()).text)
    if not common.json:
        show(text.rstrip("\n"))
        return 0
    blocks = [block._replace(heading=safe(block.heading), body=safe(block.body)) for block in card.blocks]
    show_json(
        {
            **_row(card),
            "fields": {label: safe(value) for label, value in card.fields.items()},
            "blocks": [block._asdict() for block in blocks],
            "steps": [step._asdict() for step in plan_steps(card)],
            "next_step": next_step(card),
            "text": text,
        }
    )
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
        show_json({**_row(card), "duplicates": [other.id for other in similar]})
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
        show_json({**_row(card), "appended": kind})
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
        show_json({**_row(card), "message": message, "copy": copy and str(copy)})
    else:
        show(f"Resolved {card.id}: deleted {card.path}")
        if message:
            tell("`sess commit` records it, with the reason: ", message)
    return 0


SUBCOMMANDS = {"list": list_cards, "show": show_card, "log": log, "append": append, "resolve": resolve}
