"""What a handover and a briefing quote, and what a committed file leaves out."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from sess.ledger.files.header import Header
from sess.ledger.files.parse import parse_body, parse_document
from sess.ledger.files.regions import scan
from sess.ledger.handover.excerpts import GAP, cut
from sess.ledger.handover.layout import compaction_briefing, render_carry
from sess.ledger.handover.write import render_handover, write_handover
from sess.ledger.model import Decision, OpenItem
from sess.ledger.summary import Message, Quotations, Summary
from tests.support.claude_log import ClaudeLog
from tests.support.resuming import OPTIONS, RULE, hand_over, note, situation_of, summary_of, taker
from tests.support.summaries import SUMMARY

HEADER = Header("handover", "1234abcd", "claude", label="work")
TOKEN = "ghp_" + "a1B2" * 9
OUTPUT = "".join(f"tests/test_{number}.py .... ok\n" for number in range(200))
OUTPUT += "E   AssertionError: sent twice\n" + "padding\n" * 100 + "1 failed, 800 passed"


@pytest.fixture
def log(repo):
    return ClaudeLog(repo)


def handover_of(log):
    return render_handover(HEADER, summary_of(log))


def stuck(log, request="Add retries to the uploader"):
    return log.prompt(request).write("upload.py", "x = 1\n").bash("pytest", OUTPUT, 1).reply(OPTIONS)


def test_a_failure_and_both_options_are_quoted_once(log):
    text = handover_of(stuck(log))
    for once in ("AssertionError: sent twice", "1 failed, 800 passed", *OPTIONS.split("\n\n")[:3]):
        assert text.count(once) == 1
    assert "Quoted:" not in text and "test_100.py" not in text
    assert str(log.path) in text and "`sess show --turn N --session 1234abcd`" in text


def test_the_last_reply_of_finished_work_is_quoted_once(log):
    log.prompt("Which queue do uploads use?").reply("They use the slow lane.")
    assert handover_of(log).count("slow lane") == 1


def test_a_long_session_keeps_its_goal_its_last_exchange_and_all_that_is_open(log):
    filler = "It returns the usual value for the usual input. " * 40
    log.prompt(f"Build the monthly report.\n\n{filler * 3}\n\n{RULE}\n\n{filler}").reply("Built.")
    log.prompt("TODO: rotate the staging certificate").reply("Noted.")
    for number in range(320):
        log.prompt(f"What does function f{number} return?").reply(f"Answer {number}. {filler}")
    endpoints = [f"{number}. Add the endpoint called e{number}" for number in range(1, 15)]
    log.prompt("\n".join(["Do these:", *endpoints])).say("I begin with e1.").write("e.py", "").interrupt()
    watch_out = "Run one migration on staging. " * 22 + "Do NOT run it on prod."
    text = handover_of(note(log, {"kind": "watch-out", "text": watch_out}))
    assert len(text) <= 8000
    expected = ["Build the monthly report", RULE, "staging certificate", "I begin with e1.", "Answer 319."]
    assert [part for part in [*expected, *endpoints, watch_out] if part not in text] == []


def test_an_open_item_keeps_its_words_when_notes_leave_no_room_for_the_conversation(log):
    summary = summary_of(stuck(log))
    for size in range(5400, 8200, 600):
        text = render_handover(HEADER, replace(summary, watch_outs=("x" * size,)))
        assert "serialises the uploads" in text and "keeps the speed" in text


def test_a_plan_that_no_file_holds_is_quoted(log):
    log.prompt("Plan the cache").plan("# Cache plan\n\n1. Add the client\n2. Wrap the lookups\n")
    assert "> 2. Wrap the lookups" in handover_of(log)


def test_a_taker_that_has_yet_to_work_hands_the_earlier_conversation_on(log, repo):
    hand_over(stuck(log))
    successor = taker(repo)
    successor.sess("resume")
    text = handover_of(successor.reply("I have read it."))
    assert [text.count(once) for once in ("sent twice", "keeps the speed", "I have read it")] == [1, 1, 1]
    assert text.index("> Add retries") < text.index("keeps the speed") < text.index("I have read it")


def test_a_carry_says_how_much_finished_work_it_leaves_out():
    text = render_carry(HEADER, replace(SUMMARY, completed=tuple(f"Part {number}" for number in range(11))))
    assert "3 more left out" in text and len(parse_document(text, "").summary.completed) == 8


def test_old_picker_answers_give_way_and_noted_decisions_do_not():
    answers = tuple(Decision(f"Question {number}? → {'yes ' * 30}", "why " * 50) for number in range(60))
    text = render_handover(
        HEADER, replace(SUMMARY, decisions=(*SUMMARY.decisions, *answers), answers=answers)
    )
    assert len(text) <= 8000
    assert "The queue cannot see timeouts" in text and "Question 59?" in text and "more left out" in text


def test_files_outside_the_worktree_are_listed_with_where_they_are(log, repo):
    other = repo.worktree("feature")
    log.prompt("Change both copies").write("a.py", "1\n").write(other / "lib/b.py", "2\n").reply("Done.")
    summary = summary_of(log)
    for text in (render_handover(HEADER, summary), compaction_briefing(HEADER, summary)):
        assert f"outside this worktree, in `{other.path}`" in text and f"`{other.path}/lib/b.py`" in text


LINES = [
    "## Next Action",
    "<!-- sess:end -->",
    "```",
    "~~~~",
    "---",
    "<<<<<<< a",
    "=======",
    "",
    "\tx",
    "**State:** y",
]


@pytest.mark.parametrize("lines", [LINES, LINES[::-1], LINES[::2], LINES[1::2], LINES[:3]])
def test_quoted_text_cannot_pose_as_a_heading_or_a_marker(lines):
    quotations = Quotations((Message("agent", 1, "\n".join(["Look:", *lines]), 500),), 1)
    summary = replace(SUMMARY, label="work")
    layout = scan(render_handover(HEADER, replace(summary, conversation=quotations)))
    (region,) = layout.regions
    assert layout.damaged == ()
    assert parse_body(region.body, HEADER).summary == summary
    assert MarkdownIt().render(region.body).count("<h2>") == 9


PARAGRAPHS = [f"Paragraph {number} has one sentence. It also has another." for number in range(30)]


@given(st.integers(250, 1500))
def test_text_is_cut_by_whole_blocks_with_one_mark(limit):
    excerpt = cut("\n\n".join(PARAGRAPHS), limit)
    lines = [line for line in excerpt.split("\n") if line]
    assert len(excerpt) <= limit and lines.count(GAP) == 1
    assert set(lines) <= {GAP, *PARAGRAPHS} and (lines[0], lines[-1]) == (PARAGRAPHS[0], PARAGRAPHS[-1])


@given(
    st.lists(st.sampled_from(["word ", "句子。", "\n", "\n\n", "```\n", "- item\n", "x" * 400])),
    st.integers(100, 900),
)
def test_a_cut_is_never_too_long_and_never_silent(pieces, limit):
    text = "".join(pieces).strip()
    excerpt = cut(text, limit)
    assert len(excerpt) <= limit and (excerpt == text or GAP in excerpt)


def test_a_chinese_briefing_fits_in_bytes_with_its_rules_and_items_whole():
    rules = tuple(f"永远不要修改第{number}个迁移文件，也不要删除它。" for number in range(20))
    items = tuple(OpenItem("pending", f"实现第{number}个接口并补充测试") for number in range(20))
    messages = tuple(Message("agent", number, "我已经完成了这一部分。" * 300, 2000) for number in range(1, 9))
    summary = Summary("w", instructions=rules, open_items=items, conversation=Quotations(messages, 8))
    briefing = compaction_briefing(HEADER, replace(summary, next_action="运行测试"))
    assert 8000 < len(briefing.encode()) <= 9400
    assert briefing.startswith("**Next action:** 运行测试")
    assert all(text in briefing for text in (*rules, *(item.text for item in items), "我已经完成了"))


@pytest.mark.parametrize("word", ["word ", "🧪🧪🧪🧪 "])
def test_a_briefing_that_cannot_hold_every_item_says_how_to_see_the_others(word):
    items = tuple(OpenItem("pending", f"Step {number} {word * 60}") for number in range(40))
    briefing = compaction_briefing(HEADER, Summary("w", open_items=items, instructions=(RULE,)))
    assert len(briefing) <= 8000 and len(briefing.encode()) <= 9400
    assert RULE in briefing and "Step 0 " in briefing
    assert re.search(r"\d+ more left out; see `sess handover --stdout --json --session 1234abcd`", briefing)


def test_what_is_committed_has_the_question_but_no_output_address_or_home_path(log, repo):
    repo.commit("Track the handover", {"HANDOVER.md": "# Manual\n"})
    request = f"Mail ana@example.org the log in {repo.sandbox.home}/logs with {TOKEN}"
    situation = situation_of(stuck(log, f"{request}\n\n```\npasted trace\n```"))
    summary = summary_of(log)
    carry = render_carry(HEADER._replace(label=summary.label), summary)
    for text in (carry, write_handover(situation, summary).read_text()):
        private = ("ana@", "ana-", "example", str(repo.sandbox.home), "ghp_", "sent twice", "pasted trace")
        assert [part for part in private if part in text] == []
        assert "serialises the uploads" in text and "keeps the speed" in text
    question, request = parse_document(carry, "").summary.open_items
    assert question.status == "discussing" and "Option B" in question.words
    assert request.detail == "Last check failed: `pytest`"


def test_a_long_request_stays_whole_and_a_handover_quotes_it_once(log):
    steps = " ".join(f"Then rename the column called c{number}." for number in range(12))
    request = f"Tidy the schema. {steps}"
    summary = summary_of(log.prompt(request).write("a.sql", "").interrupt())
    text = render_handover(HEADER, summary)
    assert f"**in-progress:** {summary.open_items[0].text}\n" in text
    assert (text.count("called c3"), text.count("called c11")) == (2, 1)
    assert summary.opener.endswith("then finish that item.")
    carry = render_carry(HEADER, summary)
    assert f"# Carry: {summary.topic.rstrip('.')}\n" in carry
    inherited = parse_document(carry, "").summary
    assert (inherited.open_items[0].words, inherited.next_action) == (request, summary.next_action)


def test_a_question_keeps_its_options_in_a_next_action_that_is_read_alone(log):
    summary = summary_of(stuck(log))
    carried = parse_document(render_carry(HEADER, summary), "").summary.next_action
    assert "keeps the speed" in carried
    assert "keeps the speed" in compaction_briefing(HEADER, summary).partition("\n")[0]
    assert render_handover(HEADER, summary).count("keeps the speed") == 1
