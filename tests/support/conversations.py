"""Conversations written as short scripts, played into a Claude Code transcript and read back in process."""

import re
import time
from itertools import count

from sess.agents.client import Live
from sess.agents.clients import client
from sess.agents.reading import read_digest
from sess.agents.texts import prompt_of, reply_of
from sess.base.state import Store
from sess.ledger.gather import gather
from sess.ledger.items.build import build_ledger
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.from_prompts import detail_of
from sess.ledger.model import OpenItem
from sess.ledger.select_session import subject_of
from sess.ledger.state.inheritance import Inheritance, load_inheritance, save_inheritance
from sess.ledger.state.item_ids import keep_item_ids, load_item_ids
from sess.ledger.state.notes import Note, add_notes, load_notes
from sess.ledger.summary import Summary
from sess.ledger.workspace import open_workspace
from tests.support.cards import card_file
from tests.support.claude_log import ClaudeLog

_PLAN = "## Plan — 2026-03-02\n\n1. Add a failing case.\n2. Round the totals.\n3. Update the docs."


def read_scripts(text):
    """Name and lines of each `##` block. A block with `~` lines is played once for each, put in for `{}`."""
    for block in text.split("\n## ")[1:]:
        name, *lines = filter(None, block.replace(" » ", "\n").replace(" & ", "\n= ").split("\n"))
        variants = [line[2:] for line in lines if line.startswith("~ ")]
        for variant in variants or [""]:
            script = [line.replace("{}", variant) for line in lines if not line.startswith("~ ")]
            yield f"{name}: {variant}" if variant else name, script


class Player:
    def __init__(self, repo):
        self.repo, self.log, self.serial = repo, ClaudeLog(repo), count()
        self.live, self.is_caller = None, False

    def play(self, *lines):
        for line in lines:
            step, argument = re.fullmatch(r"([\w+?-]+):? ?(.*)", line).groups()
            self._step(step, argument.replace("\\n", "\n"))
        return self

    def _step(self, step, text):
        log = self.log
        steps = {
            "U": lambda: log.prompt(text),
            "A": lambda: log.reply(text),
            "mid": lambda: log.mid_turn(text),
            "raw": lambda: log.user(text),
            "edit": lambda: log.write(text or "app.py", f"value = {next(self.serial)}\n"),
            "read": lambda: [log.bash("cat app.py") for _ in range(int(text or 1))],
            "run": lambda: log.bash(text[3:], code=int(text[0])),
            "pass": lambda: log.bash("pytest", "3 passed"),
            "fail": lambda: log.bash("pytest", "1 failed", 1),
            "interrupt": log.interrupt,
            "compact": log.compact,
            "rewind": log.rewind,
            "error": lambda: log.fail(int(text)),
            "todos": lambda: log.todos([each.split("=") for each in text.split("; ")]),
            "ask": lambda: self._ask(*map(str.strip, text.split("|"))),
            "plan?": lambda: log.plan(text),
            "plan+": lambda: log.plan(text, True),
            "deny": lambda: log.deny(log.call("Bash", command=text)),
            "perm": lambda: (log.call("Bash", command=text), self._be("waiting", "permission prompt")),
            "waiting": lambda: self._be("waiting"),
            "running": lambda: self._be("busy"),
            "caller": lambda: self._call(text),
            "job": lambda: log.background(text),
            "commit": lambda: (self.repo.git("add", "-A"), self.repo.git("commit", "-qm", "Save the work")),
            "sess": lambda: log.bash(f"sess {text}"),
            "look": self.ledger,
            "note": lambda: self._note(*text.split(" ", 1)),
            "carry": lambda: self._carry(text),
            "card": lambda: self.repo.commit("Log a card", card_file(text, _PLAN, summary="Totals are off")),
        }
        steps[step]()

    def _ask(self, question, options, answer):
        self.log.ask(question, options.split(", "), answer or None)

    def _be(self, status, waiting_for=None):
        self.live = Live(None, status, 0, waiting_for)

    def _call(self, command):
        self.log.call("Bash", permitted=True, command=command)
        self.is_caller = True

    def _subject(self):
        return subject_of(client("claude").from_transcript(self.log.path))

    def _note(self, kind, text):
        note = Note(kind, id=text) if re.fullmatch(r"R\d+", text) else Note(kind, text)
        add_notes(Store(), self._subject(), [note])

    def _carry(self, text):
        """`status/text/detail; …` are the items that the running turn takes over."""
        self.log.bash("sess resume")
        items = tuple(OpenItem(*entry.split("/")) for entry in text.split("; "))
        save_inheritance(Store(), self._subject(), Inheritance(time.time(), Summary(open_items=items)))

    def ledger(self):
        """The ledger without git or cards, which is much quicker than the whole situation."""
        store, subject = Store(), self._subject()
        stored = {"notes": load_notes(store, subject), "inheritance": load_inheritance(store, subject)}
        facts = {
            "live": self.live,
            "is_caller": self.is_caller,
            "ids": load_item_ids(store, subject),
            **stored,
        }
        ledger = build_ledger(Evidence(read_digest(subject.session), prompt_of, reply_of, **facts))
        keep_item_ids(store, subject, [item.key for item in ledger.items])
        return ledger

    def situation(self):
        workspace, subject = open_workspace(self.repo.path, offline=True), self._subject()
        subject = subject._replace(session=subject.session._replace(live=self.live), is_caller=self.is_caller)
        return gather(workspace, subject, (), keep_ids=True)


def _items_match(expected, items):
    """`done login | pending/blocked docs` lists every item by status and a word; `...` allows more."""
    entries, left = [each.strip() for each in expected.split("|")], list(items)
    for entry in (each for each in entries if each not in ("...", "none")):
        statuses, _, words = entry.partition(" ")
        fits = [
            item
            for item in left
            if item.status in statuses.split("/") and (words == "..." or words.lower() in item.text.lower())
        ]
        if not fits:
            return False
        left.remove(fits[0])
    return not left or "..." in expected


def holds(claim, ledger):
    word, _, text = claim.partition(" ")
    items = [item for item in ledger.items if item.kind != "repository"]
    claims = {
        "closes": lambda: ledger.park_reason is None,
        "parks": lambda: ledger.park_reason is not None,
        "next": lambda: text in ledger.next_action,
        "shows": lambda: any(text in detail_of(item) for item in items),
        "quotes": lambda: any(text in item.words for item in items),
        "topic": lambda: ledger.topic == text,
        "id": lambda: any(text == f"{item.id} {item.status}" for item in items),
        "norejected": lambda: not any(each.rejected for each in ledger.decisions),
        "owner": lambda: any(item.owner == text for item in items),
        "rule": lambda: any(text in each for each in ledger.instructions),
        "norule": lambda: not any(text in each for each in ledger.instructions),
        "decision": lambda: any(text in each.text.split(" → ")[-1] for each in ledger.decisions),
        "nodecision": lambda: not ledger.decisions,
        "rejected": lambda: any(text in option for each in ledger.decisions for option in each.rejected),
    }
    return claims[word]() if word in claims else _items_match(claim, items)


def describe(ledger):
    items = [
        f"{each.status} {each.text} [{each.detail}]" for each in ledger.items if each.kind != "repository"
    ]
    facts = ("instructions", "decisions", "park_reason", "next_action")
    return "\n".join(
        [*items, *(f"{name}: {getattr(ledger, name)}" for name in facts if getattr(ledger, name))]
    )
