"""Each parser as a function of one text, with the rules that its result must keep. A refusal is no fault."""

import json
from contextlib import suppress
from functools import cache
from importlib import import_module

from markdown_it import MarkdownIt

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.hooks.fields import dump, parse
from sess.agents.hooks.model import hooks_of
from sess.agents.shell.intent import read_effects, read_intent
from sess.agents.terminal import Capture, terminal
from sess.base.config import load_settings
from sess.base.errors import SessError
from sess.base.files import TextFile, decode
from sess.base.markdown import code_fences
from sess.base.notices import take_warnings
from sess.base.secrets import mask_secrets
from sess.base.text import markdown, plain
from sess.cards.drafts import block_text
from sess.cards.finished import plan_verdict, session_verdicts, succession_verdicts
from sess.cards.grammar import parse_card
from sess.cards.plan import next_step
from sess.closeout.docs.document import Document
from sess.ledger.files import regions
from sess.ledger.files.header import Header
from sess.ledger.files.inbox import open_messages
from sess.ledger.files.parse import parse_document
from sess.ledger.gather import gather
from sess.ledger.handover.layout import render_carry
from sess.ledger.handover.snapshots import header_for
from sess.ledger.handover.summary import summarise
from sess.ledger.handover.write import render_handover
from sess.ledger.lint.files import Project
from sess.ledger.lint.linter import lint
from sess.ledger.select_session import subject_of
from sess.ledger.state.note_input import parse_batch
from sess.ledger.workspace import open_workspace
from sess.repo.git import Git
from sess.repo.github.remotes import parse_url
from sess.wording.cards import commit_claims
from sess.wording.endings import read_ending
from sess.wording.pull_requests import declared_dependencies, find_references
from sess.wording.wrap_up import wish_to_stop
from tests.support import cards
from tests.support.claude_log import ClaudeLog

STEP = "\n§\n"  # Parts the steps of a conversation, and a command from its output.
_PARSER = MarkdownIt()


class _AskedOnce(Git):
    """No target changes the history, and starting git would take most of the time."""

    def __init__(self, root):
        super().__init__(root)
        self.answers = {}

    def run(self, *arguments, **options):
        if arguments not in self.answers:
            self.answers[arguments] = super().run(*arguments, **options)
        return self.answers[arguments]


@cache
def _workspace(repo):
    return open_workspace(repo.path, offline=True)._replace(git=_AskedOnce(repo.path))


def _bytes(text):
    return text.encode(errors="surrogateescape")


def _lint(repo, path, text):
    repo.write(path, _bytes(text))
    lint(Project(repo.path, [repo / path]))
    return decode(_bytes(text), path)


def _ledger(repo, agent, path):
    session = Session(agent, "0a1b2c3d", "fuzz", repo.path, path, 0)
    try:
        situation = gather(_workspace(repo), subject_of(session), [])
    finally:
        path.unlink()
        for cached in repo.sandbox.state.glob("cache/*/*"):
            cached.unlink()
    summary = summarise(situation)
    header = header_for("carry", situation, summary)
    handover, carry = render_handover(header, summary), render_carry(header, summary)
    layout = regions.scan(handover)
    assert (
        len(layout.regions) == 1
        and not layout.damaged
        and code_fences(handover.split("\n"))[-1].last is not None
    )
    assert plain(handover + carry) == handover + carry
    assert parse_document(carry, "carry").header.session == session.id
    tokens = _PARSER.parse(layout.regions[0].body)
    assert [token.tag for token in tokens if token.type == "heading_open" and token.tag != "h3"] == [
        "h1",
        *["h2"] * 9,
    ]
    nodes = [node for token in tokens for node in (token, *(token.children or ()))]
    kinds = {node.type for node in nodes if node.markup != "autolink"}
    assert not kinds & {"html_block", "html_inline", "link_open", "image"}


def transcript(repo, text, agent):
    _ledger(repo, agent, repo.write(repo.sandbox.home / "transcript.jsonl", _bytes(text)))


def conversation(repo, text):
    log = ClaudeLog(repo)
    steps = {
        "R": log.reply,
        "$": log.bash,
        "P": log.plan,
        "Y": lambda words: log.plan(words, approved=True),
        "T": lambda words: log.todos([(line, "pending") for line in words.split("\n")]),
        "?": lambda words: log.ask(words, words.split()[:3], words[-5:]),
        "C": log.compact,
        "I": lambda _: log.interrupt(),
    }
    for step in text.split(STEP):
        steps.get(step[:1], log.prompt)(step[1:])
    _ledger(repo, "claude", log.path)


def shell(repo, text):
    command, _, output = text.partition(STEP)
    for code in (0, 1):
        read_effects(read_intent(command, str(repo.path)), code, output)


def card(repo, text):
    file = _lint(repo, "docs/work/BUG-012.md", text)
    parsed = parse_card(file.text, "BUG-012", "")
    next_step(parsed), plan_verdict(parsed), list(succession_verdicts([parsed], ["BUG-012"]))
    appended = cards.parsed(block_text("progress", text, "2026-03-03", cards.parsed()), cards.PLAN)
    assert [block.kind for block in appended.blocks] == ["progress", "plan"]


def carry(repo, text):
    parse_document(_lint(repo, "SESSION-STATE/fuzz-0a1b2c3d.md", text).text, "carry")


def handover(repo, text):
    file = _lint(repo, "HANDOVER.md", text)
    before = regions.checked_scan(file.raw, "handover").regions
    written = regions.with_region(file, Header("handover", "new"), "Body.\n", ())
    after = decode(written, "handover")
    assert [each.session for each in regions.scan(after.raw).regions] == [
        *(each.session for each in before),
        "new",
    ]
    if not regions.own_frontmatter(file.raw, before):
        assert written.startswith(_bytes(text))


def inbox(repo, text):
    list(open_messages(decode(_bytes(text), "inbox").text, "inbox"))


def doc(repo, text):
    document = Document("doc.md", TextFile(text).text)
    return (
        document.links,
        document.anchors,
        document.words,
        document.paragraphs,
        document.frontmatter_value("model"),
    )


def notes(repo, text):
    parse_batch(_workspace(repo), decode(_bytes(text), "notes").text, "notes")


def config(repo, text):
    repo.write(".sess.toml", _bytes(text))
    assert (repo / load_settings(repo.path).cards_dir).resolve().is_relative_to(repo.path)


def remote(repo, text):
    parse_url(text)


def prose(repo, text):
    """A reply, a commit message or a PR's body."""
    read_ending(text), wish_to_stop(text), commit_claims(text)
    find_references(text), declared_dependencies(text), list(session_verdicts([cards.parsed()], [text]))
    assert "\n" not in markdown(mask_secrets(text))


def pane(repo, text, agent):
    terminal(agent).read(Capture.of(text[:20], text))


def hook(repo, text, agent):
    record = import_module(f"sess.agents.{agent}.hooks").HOOKS.read(parse(_bytes(text)))
    assert record is None or json.loads(dump(record)) == parse(dump(record))


_COMMON = (conversation, shell, card, carry, handover, inbox, doc, notes, config, remote, prose)
TARGETS = {
    **{each.__name__: (each,) for each in _COMMON},
    **{f"transcript-{name}": (transcript, name) for name in clients.NAMES},
    **{
        f"{each.__name__}-{name}": (each, name)
        for each in (pane, hook)
        for name in clients.NAMES
        if hooks_of(name)
    },
}


def run(name, repo, text):
    """Whether the text was taken. Any exception is a fault."""
    target, *agent = TARGETS[name]
    take_warnings()
    with suppress(SessError):
        target(repo, text, *agent)
        return True
    return False
