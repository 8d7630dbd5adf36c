"""The table of lint rules. A code is never reused or given another meaning.

To add a rule, write its check in `checks/` and give it a row here.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Literal, NamedTuple

from sess.ledger.lint.checks import cards, carries, content
from sess.ledger.lint.files import LintedFile, Problem
from sess.ledger.lint.targets import Kind

# Only the rules for every file run on one that is unreadable or has a merge conflict.
EVERY_FILE: tuple[Kind, ...] = ("card", "carry", "handover", "readme")
LEDGERS: tuple[Kind, ...] = ("card", "carry", "handover")
STORED: tuple[Kind, ...] = ("carry", "handover")
CARRIES: tuple[Kind, ...] = ("carry",)
CARDS: tuple[Kind, ...] = ("card",)


class Rule(NamedTuple):
    code: str
    name: str
    level: Literal["error", "warning", "off"]  # The default, which `[lint.rules]` overrides.
    kinds: Collection[Kind]
    check: Callable[[LintedFile], Iterable[Problem]]
    purpose: str
    remedy: str


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    rule: Rule
    severity: str
    message: str


# fmt: off
RULES = (
    Rule("S001", "unreadable", "error", EVERY_FILE, content.unreadable,
        "A file cannot be read", "Save it as text of at most 5 MB, or upgrade sess if a newer one wrote it."),
    Rule("S002", "conflict-marker", "error", EVERY_FILE, content.conflicts,
        "A merge conflict is unresolved", "Resolve it, or for two cards run `sess card renumber`."),
    Rule("S003", "secret", "error", EVERY_FILE, content.secrets,
        "A file holds a credential", "Remove it, and revoke it if it was ever pushed."),
    Rule("S004", "possible-secret", "warning", EVERY_FILE, partial(content.secrets, certain=False),
        "A file may hold a credential", "If it is one, remove it and revoke it."),
    Rule("S005", "missing-file", "warning", LEDGERS, content.missing_files,
        "A reference names a file that is gone", "Point at where the file went, or drop the reference."),
    Rule("S006", "missing-card", "warning", STORED, content.missing_cards,
        "A carry or handover points at a card that is gone", "Drop the reference, or the whole carry."),
    Rule("S101", "bad-frontmatter", "error", LEDGERS, carries.bad_frontmatter,
        "Frontmatter or a region marker is malformed", "Correct the line that the finding names."),
    Rule("S102", "no-frontmatter", "warning", CARRIES, carries.no_frontmatter,
        "A carry has no frontmatter", "`sess lint --fix` adds it."),
    Rule("S103", "missing-slot", "error", STORED, carries.missing_slots,
        "A carry or handover lacks a slot", "Add the section."),
    Rule("S104", "empty-slot", "warning", STORED, carries.empty_slots,
        "A slot is empty", "Fill it in, or write None."),
    Rule("S105", "session-mismatch", "error", CARRIES, carries.session_mismatch,
        "A carry's file name and session disagree", "Take a carry with `sess resume`, which changes both."),
    Rule("S106", "stale-carry", "warning", CARRIES, carries.stale,
        "A carry has not been touched for a long time", "Take it with `sess resume`, or delete it."),
    Rule("S107", "restated-card", "warning", CARRIES, content.restated_progress,
        "A carry repeats its card's Progress", "Leave that text to the card, or the two will drift apart."),
    Rule("S108", "carry-present", "off", EVERY_FILE, carries.present,
        "A carry is present, and --no-carries allows none", "Finish or drop the parked work before merging."),
    Rule("S201", "card-title", "error", CARDS, cards.title,
        "A card lacks its title, ID or summary", "Begin the card with `# ID — summary`."),
    Rule("S202", "card-field", "error", CARDS, cards.required_fields,
        "A card lacks Logged or Problem", "Add the field under the title."),
    Rule("S203", "card-form", "warning", CARDS, cards.departures,
        "A card departs from the usual form", "Add or correct what the finding names."),
    Rule("S204", "id-mismatch", "error", CARDS, cards.id_mismatch,
        "A card's title and file name disagree", "Correct one of them."),
    Rule("S205", "duplicate-id", "error", CARDS, cards.duplicate_id,
        "Two cards have the same ID", "Give one of them a fresh ID with `sess card renumber`."),
    Rule("S206", "above-high-water", "error", CARDS, cards.above_high_water,
        "A card's number is above the high-water mark", "`sess lint --fix` raises the mark."),
    Rule("S207", "rewritten-card", "warning", CARDS, cards.rewritten,
        "A card's existing text was changed", "Restore the text, and append an Amendment."),
    Rule("S208", "id-taken", "error", CARDS, cards.id_taken,
        "The base has given a card's ID to another card", "Give it a fresh ID with `sess card renumber`."),
)
# fmt: on
