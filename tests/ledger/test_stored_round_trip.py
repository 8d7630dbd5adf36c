import re

import frontmatter
import mdformat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sess.base.frontmatter import dump_frontmatter
from sess.ledger.files.edits import Edit, apply_edit
from sess.ledger.files.header import FormatError, Header, header_from
from sess.ledger.files.parse import CARRY_SLOTS, parse_body, parse_document, slot_text
from sess.ledger.files.regions import marked, scan
from sess.ledger.handover.write import draft_carry, render_carry, render_handover
from sess.ledger.model import STATUSES, Decision, OpenItem
from sess.ledger.summary import FileNote, Quotations, Summary
from tests.support.summaries import SUMMARY, situation

AWKWARD_IDS = ["00123456", "12e45678", "010203", "0b101010", "093015", "12:30", "no", "1.10", "#12", "0x1f"]
ids = st.sampled_from(AWKWARD_IDS) | st.text("0123456789abcdef", min_size=8, max_size=8)
MARKUP = "* ** _a_ __init__.py `x*y` [a](b) [x] <b> # 1. - > | \\ &amp; ~~ --- : ! + = C:\\d"
WORDS = f"fix é 交接 🔴 Why: State: {MARKUP}".split()
lines = st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join)


def some(strategy):
    return st.lists(strategy, max_size=2).map(tuple)


optional = st.none() | lines
words = st.sampled_from(["", "Option A: keep `a|b`\n2. Option B\nWhich one?"])
open_statuses = st.sampled_from([status for status in STATUSES if status != "done"])
summaries = st.builds(
    Summary,
    label=st.just("work"),
    topic=lines.map("{} now".format),
    completed=some(lines),
    current_state=some(lines),
    open_items=some(st.builds(OpenItem, open_statuses, lines, optional, optional, optional, words)),
    repository_items=some(lines),
    decisions=some(st.builds(Decision, lines, st.just("") | lines, some(lines))),
    instructions=some(lines),
    watch_outs=some(lines),
    lessons=some(lines),
    files=some(st.builds(FileNote, lines, st.just("") | lines, st.just(True))),
    cards=st.just(()),
    next_action=lines,
    opener=lines,
    answers=st.just(()),
    conversation=st.just(Quotations()),
)


@settings(max_examples=30)
@given(ids, ids, some(ids))
def test_ids_are_read_back_as_written(session, branch, cards):
    header = Header("carry", session, "claude", "2026-01-02T03:04:05Z", branch, session, cards, None, session)
    text = dump_frontmatter(header.keys())
    assert parse_document(text, "").header == header
    assert frontmatter.loads(text)["session"] == session
    assert header_from(scan(marked(header, "")).regions[0].fields, "") == header


@settings(max_examples=10)
@given(summaries)
@example(SUMMARY)
def test_a_handover_and_a_carry_are_read_back_as_written(summary):
    header = Header("carry", "aaaa1111", label=summary.label)
    (region,) = scan(render_handover(header, summary)).regions
    assert parse_body(region.body, header).summary == summary
    carried = replace(summary, repository_items=(), opener="")
    assert parse_document(render_carry(header, summary), "").summary == carried


def with_subheadings_as_labels(text):
    return re.sub(r"(?m)^### (.*)", r"__\1__", text)


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: text.replace("**", "__"),
        lambda text: re.sub(r"_\((.*)\)_", r"*(\1)*", text),
        lambda text: re.sub(r"(?m)^( *)- ", r"\1\1*   ", text),
        lambda text: re.sub(r"(?m)^- ", "1. ", text).replace("\n  - ", "\n   - "),
        lambda text: re.sub(r"(?m)^## (.*)", r"\1\n--------", text),
        lambda text: text.replace("\n- ", "\n\n- "),
        lambda text: mdformat.text(text, options={"wrap": 20}),
        with_subheadings_as_labels,
    ],
)
def test_a_formatter_does_not_change_what_a_carry_means(reformat):
    header = Header(label=SUMMARY.label)
    body = parse_document(render_carry(header, SUMMARY), "").body
    assert parse_body(reformat(body), header).summary == replace(SUMMARY, repository_items=(), opener="")


def test_names_that_look_like_emphasis_keep_their_marks():
    text = "## Watch-outs\n\n- Keep __init__.py, db/*.sql and lib/*.py *as they are*\n"
    assert parse_body(text, None).summary.watch_outs == (
        "Keep __init__.py, db/*.sql and lib/*.py as they are",
    )


CARRY = """\
# Carry — Retry uploads

## Anchor
Retry uploads

## Read first
- `upload.py`

## State
Half built.

## Next step
1. Add the
   backoff.
2. Ship it.

## Watch-outs
- The **staging** bucket is shared
"""


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text,
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").replace("\n", " \t\n"),
        lambda text: f"2026-01-02\n{text}",
        lambda text: f"---\nA rule, then prose: no frontmatter.\n---\n{text}",
        lambda text: text.replace("## Next step", "###  NEXT STEPS:").replace(
            "## Watch-outs", "## ⚠️ Watch outs"
        ),
        lambda text: text.replace("## Next step", "Next step\n---------").replace("- The", "* The"),
        lambda text: text.replace("## State\n", "**State:** ").replace("## Next step", "**Next step**"),
        lambda text: text.replace("## State\n", "State: "),
    ],
)
def test_a_hand_written_carry_reads_the_same_however_it_is_spelled(respell):
    document = parse_document(respell(CARRY), "")
    assert all(slot_text(document.sections, slot)[1] for slot in CARRY_SLOTS)
    assert document.summary == Summary(
        "",
        "Retry uploads",
        current_state=("Half built.",),
        open_items=(OpenItem("pending", "Add the backoff."), OpenItem("pending", "Ship it.")),
        watch_outs=("The staging bucket is shared",),
        next_action="Add the backoff.",
    )


def test_ticked_boxes_are_not_open_and_a_fenced_comment_is_no_heading():
    text = (
        "# Notes\n\n## TODO\n- [x] Old\n- [ ] New\n- ~~Dropped~~\n\n## Set-up\n```\n# Next step\nmake\n```\n"
    )
    summary = parse_document(text, "").summary
    assert (summary.open_items, summary.next_action) == ((OpenItem("pending", "New"),), "New")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("branch: fix: it", "x.md:3: the frontmatter is not valid YAML"),
        ("a: &a [1]\nb: *a", "x.md:4: the frontmatter uses a YAML alias"),
        ("a: " + "[" * 5000, "nested too deeply"),
        ("a: " + "x" * 70_000, "larger than the limit of 64 KB"),
    ],
    ids=["syntax", "alias", "depth", "size"],
)
def test_bad_frontmatter_is_refused_with_its_line(keys, message):
    with pytest.raises(FormatError, match=message):
        parse_document(f"---\nsess: 1\n{keys}\n---\n{CARRY}", "x.md")


def park(repo, summary, **options):
    edits = draft_carry(situation(repo), summary, **options)
    for edit in edits:
        apply_edit(repo.path, edit)
    return edits


def test_a_carry_is_drafted_again_only_for_news(repo):
    assert [edit.path for edit in park(repo, SUMMARY)] == ["SESSION-STATE/retry-uploads-aaaa1111.md"]
    repo.commit("Park the work")
    committed = replace(
        SUMMARY, files=(FileNote("upload.py", "edited"),), repository_items=("1 unpushed commit",)
    )
    assert park(repo, committed) == ()
    assert len(park(repo, replace(committed, watch_outs=("Mind the gap",)))) == 1


def test_a_new_label_replaces_the_earlier_carry_and_no_one_elses(repo):
    other = repo.write("SESSION-STATE/retry-uploads-bbbb2222.md", CARRY)
    park(repo, SUMMARY)
    written, removed = park(repo, replace(SUMMARY, label="../BUG-012"))
    assert written.path == "SESSION-STATE/BUG-012-aaaa1111.md"
    assert removed == Edit("SESSION-STATE/retry-uploads-aaaa1111.md", delete=True)
    assert other.read_text() == CARRY


def test_a_carry_leaves_out_what_the_cards_progress_holds(repo):
    (edit,) = park(repo, SUMMARY, on_cards=["BUG-012"])
    read = parse_document(edit.content, "").summary
    assert (read.open_items, read.watch_outs) == ((), ())
    assert (read.decisions, read.instructions) == (SUMMARY.decisions, SUMMARY.instructions)
    assert read.next_action == "Follow the latest Progress block of BUG-012."


def test_a_carry_restates_no_card_and_lists_no_other_carry():
    summary = replace(
        SUMMARY,
        cards=("BUG-012",),
        current_state=("Card BUG-012 (`docs/work/BUG-012.md`): Slow. Latest Progress: Step 1 done.",),
        files=(FileNote("SESSION-STATE/earlier-aaaa1111.md", "created", True),),
    )
    text = render_carry(Header(), summary)
    assert ("Step 1 done" in text, "earlier" in text) == (False, False)
