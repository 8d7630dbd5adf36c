"""The conversation as a fold: each exchange opens, continues or settles items."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from os.path import basename
from typing import NamedTuple

from sess.agents.digest import Check, Rule, Turn
from sess.agents.instructions import gist_of
from sess.base.sentences import find, pattern
from sess.base.text import code, listing
from sess.ledger.model import INHERITED, UNDER_WAY, Decision, Item, ItemKind, Status
from sess.ledger.story.decisions import Alternative
from sess.ledger.story.orders import CHANGE_VERBS, first_word, subject_words
from sess.ledger.story.prose import coverage, keywords
from sess.ledger.story.work import Request
from sess.wording.endings import Ending

_SEARCHED = 60  # How many items back a later word can reach.
_FOR_NOW = (
    r"^(?:please )?(?:don['’]?t|do not|no) (?:{})(?: it| this| anything)? "
    r"(?:(?:just )?yet|until I say so)\b(?!.*\b(?:never|not|don|always))"
)
_ON_HOLD = {
    "commit": _FOR_NOW.format("commits?"),
    "push": _FOR_NOW.format("push(?:es)?"),
    "change": _FOR_NOW.format(
        "(?:code |make any )?changes?|edits?|fix|implement|touch|(?:write (?:any )?)?code"
    ),
}


def _terms(text: str) -> frozenset[str]:
    return keywords(pattern(r"\b(?:edit|change|modify)\b").sub("touch", text))


def _gist(instruction: str) -> frozenset[str]:
    return _terms(gist_of(instruction)) - keywords("never always ever yet without adding project repo")


@cache
def _wording(instruction: str) -> frozenset[str]:
    """The same for "use pnpm, not npm" and its reversal."""
    return frozenset(pattern(r"\w+").findall(instruction.casefold()))


def _lifts(leave: str, instruction: str) -> bool:
    """A "you can touch the schema" is short for the database schema, but "push" is not for "force-push"."""
    allowed, gist = _terms(leave), _gist(instruction)
    deed = find(r"(?:n['’]?t|not|never) (\w+) the ", instruction)
    is_short_for_it = bool(deed and _terms(deed[1]) < allowed <= gist)
    return is_short_for_it or coverage(gist, allowed) >= 0.75


def _overturns(later: str, earlier: str) -> bool:
    """As "use pnpm, not npm" does "always use npm"."""
    ousted = find(r"\b(?:not|instead of) (\S+)\W*$", later)
    used = ousted and find(r"^(?:always |only )?use (\S+)\W*$", earlier)
    return bool(ousted and used and keywords(used[1]) and keywords(used[1]) == keywords(ousted[1]))


class Ruling(NamedTuple):
    """The person's word on something that is no item of the conversation, such as a task or a card."""

    words: frozenset[str]
    status: Status
    detail: str | None
    at: float


@dataclass(slots=True, repr=False, eq=False)
class Conversation:
    """All that the exchanges so far have asked, settled and left hanging."""

    home: str = ""  # The folder that the session works in.
    items: list[Item] = field(default_factory=list)
    requests: dict[str, Request] = field(default_factory=dict)  # By item key.
    request_of_turn: dict[str, str] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)
    lessons: list[str] = field(default_factory=list)
    failing: list[Check] = field(default_factory=list)
    current: Request | None = None
    asked: Item | None = None  # The question, offer or promise that ended the last reply.
    alternatives: list[Alternative] = field(default_factory=list)
    last_list: list[Alternative] = field(default_factory=list)  # A later "now do 3" still means this one.
    loose_ends: list[tuple[Item, int]] = field(default_factory=list)  # With the count of requests then.
    aside: Ending | None = None  # Set while the talk is about sess itself: how its last reply ended.
    last_work: Turn | None = None  # The last turn that was not about sess.
    spoken_at: float = 0
    changed_at: float = 0

    def add(self, key: str, kind: ItemKind, status: Status, text: str, *, folded: bool = False) -> Item:
        parent = self.current.item.key if self.current and kind != "request" else None
        item = Item(key, kind, status, text, parent=parent, spoken_at=self.spoken_at, folded=folded)
        self.items.append(item)
        return item

    def add_loose_end(self, key: str, kind: ItemKind, status: Status, text: str) -> Item:
        item = self.add(key, kind, status, text)
        self.loose_ends.append((item, len(self.requests)))
        return item

    def take_up(self, item: Item) -> Request:
        """Make `item` the request that the next work belongs to."""
        if item.key not in self.requests:
            is_carried = item.key.startswith(INHERITED) or item.kind == "note"
            wants_change = is_carried or first_word(item.text) in CHANGE_VERBS
            self.requests[item.key] = Request(item, self.spoken_at, wants_change=wants_change)
            item.kind = item.kind if item.kind == "note" else "request"
            item.parent = None
        item.spoken_at = self.spoken_at
        self.current = self.requests[item.key]
        return self.current

    def settle(self, item: Item, status: Status, detail: str | None = None, *, fold: bool = False) -> None:
        item.status, item.detail, item.folded, item.spoken_at = status, detail, fold, self.spoken_at

    def close(self, item: Item, status: Status, detail: str | None = None) -> None:
        """Settle `item`, and with it the questions and promises that hang on it."""
        self.settle(item, status, detail, fold=item.folded)
        for dependent in self.recent_items():
            if dependent.parent == item.key and dependent.status in (*UNDER_WAY, "discussing"):
                self.settle(dependent, status, fold=status != "deferred")

    def instruct(self, rule: Rule) -> None:
        """Drop the instructions that it lifts or restates."""
        if rule.lifts:
            self.instructions = [each for each in self.instructions if not _lifts(rule.text, each)]
        else:
            words = _wording(rule.text)
            kept = (each for each in self.instructions if _wording(each) != words)
            self.instructions = [*(each for each in kept if not _overturns(rule.text, each)), rule.text]

    def release(self, deed: str) -> None:
        """A "don't commit yet" ends once the person has asked for the commit."""
        ended = _ON_HOLD[deed]
        self.instructions = [each for each in self.instructions if not find(ended, each)]

    def decide(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            question, arrow, _ = decision.text.partition(" → ")
            # The latest answer to a question wins.
            self.decisions = [
                each for each in self.decisions if not (arrow and each.text.startswith(question + arrow))
            ]
            if decision not in self.decisions:
                self.decisions.append(decision)

    def is_excused(self, failure: Check) -> bool:
        return any(failure in each.excused for each in self.requests.values())

    def unfinished_request(self) -> Request | None:
        return self.current if self.current and self.current.item.status in UNDER_WAY else None

    def files_of(self, request: Request, gone: Collection[str] = ()) -> str:
        """A few names, without the scratch files."""
        paths = [path for path in request.files if path.startswith(f"{self.home}/") and path not in gone]
        return listing(sorted(code(basename(path)) for path in paths))

    def recent_items(self) -> list[Item]:
        """Newest first."""
        return [item for item in self.items[: -_SEARCHED - 1 : -1] if not item.folded]

    def open_work(self) -> list[Item]:
        return [item for item in self.recent_items() if item.is_open and item.kind != "question"]

    def best_match(self, text: str, candidates: Iterable[Item], least: float) -> Item | None:
        """The candidate whose words `text` repeats most, if it repeats at least the share `least`."""
        said = keywords(text)
        scored = [(coverage(subject_words(item.text), said), item) for item in candidates]
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        return best if score >= least else None
