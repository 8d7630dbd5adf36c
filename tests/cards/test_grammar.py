from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.base.files import decode
from sess.base.markdown import code_fences
from sess.base.text import one_line
from sess.cards.counter import high_water_marks, next_counted_id, raised
from sess.cards.dates import find_date
from sess.cards.drafts import block_text, card_text
from sess.cards.grammar import parse_card
from sess.cards.ids import id_of_file, mentioned_ids, named_ids, number_of
from sess.cards.model import BLOCK_KINDS
from sess.ledger.backlog.new_cards import random_ids
from sess.ledger.files.edits import Edit, edited
from sess.ledger.lint.checks.content import conflict_lines
from tests.support.cards import PLAN, block, card, counter_readme, parsed

CLEAN = card("BUG-012", PLAN)
PIECES = ["\n", "\n\n", " ", "# ", "## Plan", "```", "~~~", "````", "<!--", "-->", "---", "===", "- ", "é"]
PIECES += ["<<<<<<< a", ">>>>>>> b", "**Area:** x", "Logged: ", "BUG-1", "Plan 2026-01-01", "\r", "\x1b[0m"]
PIECES += ["\n## Plan 2026-01-01", "\n**Plan 2026-01-01**", "\n| Area | x |"]
awkward = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map("".join)


def read(text):
    return parse_card(text, "BUG-012", "docs/work/BUG-012.md")


def meaning(text):
    found = read(text)
    return (
        found.summary,
        found.logged,
        {**found.fields, "Logged": ""},
        [(b.kind, b.date) for b in found.blocks if b.kind in BLOCK_KINDS],
    )


def test_a_clean_card():
    summary, logged, fields, blocks = meaning(CLEAN)
    assert (summary, logged, blocks) == ("Login drops the redirect", "2026-03-01", [("plan", "2026-03-02")])
    assert (fields["Source"], fields["Area"]) == ("review", "`src/login.py`")


def test_a_card_as_people_type_it_reads_like_a_clean_one():
    cases = [
        ("# BUG", "---\nowner: me\n# a comment\n---\n# BUG"),
        ("# BUG", "# Team backlog\n\nExported on 1 May 2026\n\n# BUG"),
        ("# BUG", "<!--\n# GAP-1 — template\n-->\n#BUG"),
        ("BUG-012 — ", "bug-012: "),
        ("# BUG-012", "\x1b[1m# BUG-012\x1b[0m"),
        ("BUG-012 — ", "**BUG-012** - "),
        ("# BUG-012 — Login drops the redirect", "BUG-012 — Login drops the redirect\n====="),
        (" · **Source:**", "\n**source**:"),
        (" · **Source:**", " | Source:"),
        ("**Problem:**", "- **PROBLEM :**"),
        ("**Area:**", "Area:"),
        ("**Area:**", "__Area:__"),
        ("page.\n**Area:** ", "page. **Area:** "),
        ("page.\n**Area:** ", "page. **Area:**\n"),
        ("Login drops", "Login&#32;drops"),
        ("home page.", "home page\\."),
        ("## Plan — 2026-03-02", "__Plan — 2026-03-02__"),
        ("2026-03-01", "1 March 2026"),
        ("2026-03-01", "March\N{NO-BREAK SPACE}1, 2026 (seen since 2025-12-01)"),
        *(("# BUG-012 — ", each) for each in ("# 🐛 BUG-012 — ", "# Card BUG-012: ", "# BUG 012: ")),
        ("# BUG-012 — Login drops the redirect", "**BUG-012 — Login drops the redirect**"),
        ("**Logged:** 2026-03-01 · **Source:** review", "**Source:** review · **Logged:** 2026-03-01"),
        ("**Logged:** 2026-03-01 · **Source:** review", "| Logged | 2026-03-01 |\n| **Source** | review |"),
        *(("**Area:**", each) for each in ("*Area:*", "**Area** —")),
        ("**Prior:** ", "\n## Prior\n\n"),
        *(("## Plan — 2026-03-02", each) for each in ("### Plan — 2026-03-02", "**Plan — 2026-03-02**")),
        ("## Plan — 2026-03-02", "## 2 March 2026 — Plan"),
        ("## Plan — 2026-03-02", "##  PLAN · parser first · 2026/3/2 ##"),
        ("## Plan — 2026-03-02", "Plan — 2026-03-02\n---"),
        ("1. Write", "### Detail\n```\n## Progress — 2026-01-01\n```\n1. Write"),
    ]
    for old, new in cases:
        assert meaning(CLEAN.replace(old, new, 1)) == meaning(CLEAN), new


def test_a_stray_backtick_hides_no_field_once_a_formatter_has_joined_the_lines():
    text = CLEAN.replace("page.\n", "page: `see \\`git diff\\`…` and `a.md`, too. ").replace(
        "`\n**Prior", "` **Prior"
    )
    assert list(read(text).fields) == list(read(CLEAN).fields)
    assert "Area" not in read(CLEAN.replace("**Area:**", "`**Area:**`")).fields


def test_unknown_fields_and_blocks_are_kept_and_the_last_block_is_the_latest():
    text = card(
        "BUG-012",
        block("Progress", "one", "2026-05-05"),
        block("Probe design", "x"),
        block("Progress", "two"),
    )
    found = read(text.replace("**Prior:**", "**Blocked on:** the vendor,\n\nwho is away\n**Prior:**"))
    assert found.fields["Blocked on"] == "the vendor,\n\nwho is away"
    assert [each.kind for each in found.blocks] == ["progress", "probe", "progress"]
    assert (found.latest("progress").body, found.latest("design")) == ("two", None)


def test_a_block_of_a_lower_rank_outlasts_an_append():
    found = parsed(f"#{PLAN}", block("Progress", "### Plan — 2026-03-04"))
    assert [each.kind for each in found.blocks] == ["plan", "progress"]


def test_a_fence_that_is_never_closed_hides_no_block():
    assert parsed(block("Design", "```\ncode"), block("Progress", "x")).latest("progress").body == "x"


def test_dates():
    cases = [
        *[(each, "2026-03-21") for each in ("2026-3-21T10:00", "21.03.2026", "03/21/2026", "21/3/2026")],
        *[(each, "2026-03-21") for each in ("Mar 21st, 2026", "21-Mar-2026", "2026年3月21日", "20260321")],
        *[(each, None) for each in ("01/02/2026", "2026-13-45", "yesterday")],
    ]
    for text, expected in cases:
        assert find_date(text) == expected


def test_ids_are_matched_whole_and_lists_are_expanded():
    known = ["BUG-12", "DEBT-048", "DEBT-050", "DEBT-051", "BUG-hw7q"]
    assert mentioned_ids("BUG-120, DEBUG-12, the GAP-card bug", known) == []
    assert mentioned_ids("bug-HW7Q after DEBT-048/050/051", known) == ["BUG-hw7q", *known[1:4]]
    assert named_ids("fix/debt48-cleanup", known) == ["DEBT-048"]
    assert named_ids("debug-12", known) == []


def test_which_files_are_cards():
    names = ["BUG-012.md", "bug-012.MD", "BUG-012-login.md", "README.md", "gap-analysis.md", "BUG-012.md.bak"]
    assert list(map(id_of_file, names)) == ["BUG-012"] * 3 + [""] * 3


def test_a_random_id_is_never_a_count_or_a_word():
    for card_id in islice(random_ids("GAP", "seed"), 2000):
        assert len(card_id) == 8 and not number_of(card_id)
        assert not card_id[4:].isalpha() and not set(card_id[4:]) & set("ilou")


def test_the_count_continues_from_the_mark_and_never_from_the_files_below_it():
    mark = high_water_marks(counter_readme())["BUG"]
    assert next_counted_id(mark, ["BUG-002", "BUG-hw7q", "DEBT-040"]) == "BUG-013"
    assert next_counted_id(mark, ["BUG-999"]) == "BUG-1000"
    assert high_water_marks("```\n**ID high-water mark:** BUG-001\n```") is None


@given(st.permutations(["BUG-013", "BUG-014", "DEBT-004", "BUG-002"]), st.sampled_from(["\n", "\r\n"]))
def test_marks_can_be_raised_in_any_order(ids, newline):
    text = counter_readme().replace("\n", newline)
    for card_id in ids:
        text = raised(text, card_id)
    assert text == counter_readme("`BUG-014` · `DEBT-004` · `GAP-000`").replace("\n", newline)


def test_marks_are_found_where_a_formatter_has_wrapped_the_line():
    wrapped = counter_readme().replace("· `GAP", "·\n`GAP")
    assert raised(wrapped, "GAP-001") == wrapped.replace("GAP-000", "GAP-001")


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("Done:  \n* a\n* b\n\n\n\nRest", "Done:\n\n- a\n- b\n\nRest"),
        ("# Why:\nRun\n```\n\tmake", "### Why\n\nRun\n\n```text\n\tmake\n```"),
        ("See https://example.com/a_b. `<b>` is <b>", "See <https://example.com/a_b>. `<b>` is \\<b>"),
        ("In src/*.py and __init__.py", "In src/\\*.py and \\_\\_init\\_\\_.py"),
        ("1. **a**\n3. [b](b.md)\n   - [ ] c", "1. **a**\n3. [b](b.md)\n   - [ ] c"),
    ],
)
def test_typed_markdown_is_tidied_for_markdownlint(typed, written):
    assert block_text("design", typed, "2026-04-01", parsed()) == f"## Design — 2026-04-01\n\n{written}\n"


def test_a_block_takes_the_cards_bullet_and_a_heading_of_its_own():
    earlier = parsed(block("Progress", "* one", "2026-04-01"))
    written = block_text("progress", "- two", "2026-04-01", earlier)
    assert written == "## Progress — 2026-04-01 (2)\n\n* two\n"
    assert parsed(written).latest("progress").date == "2026-04-01"


def test_fields_are_read_from_frontmatter_as_yaml():
    found = read("---\nproblem: >-\n  It\n  drips.\narea: [a.py, b.py]\n---\n# BUG-012 — Tap\n")
    assert found.fields == {"Problem": "It drips.", "Area": "a.py, b.py"}


def test_a_type_that_the_line_lacks_is_added():
    assert raised(counter_readme("`BUG-012`"), "GAP-001") == counter_readme("`GAP-001` · `BUG-012`")


def problems(text):
    unclosed = [fence for fence in code_fences(text.split("\n")) if fence.last is None]
    return [*unclosed, *conflict_lines(text)]


@given(
    awkward,
    st.sampled_from(BLOCK_KINDS),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\n", "\n\n\n", "  "]),
)
def test_an_append_keeps_the_prefix_and_adds_exactly_one_block(body, kind, encoding, newline, ending):
    before = f"---\nid: 00123456\n---\n{CLEAN.rstrip()}{ending}".replace("\n", newline).encode(encoding)
    after = edited(Edit("card", append=block_text(kind, body, "2026-04-01", parsed())), before)
    text = decode(after, "card").text
    assert after.startswith(before)
    assert [(each.kind, each.date) for each in read(text).blocks] == [
        ("plan", "2026-03-02"),
        (kind, "2026-04-01"),
    ]
    assert problems(text) == []


@given(awkward.filter(one_line), awkward, awkward, awkward, awkward)
def test_no_typed_text_breaks_a_new_card(summary, problem, area, source, prior):
    text = card_text("BUG-012", summary, "2026-04-01", problem=problem, area=area, source=source, prior=prior)
    found = read(text)
    assert found.summary and (found.logged, found.blocks) == ("2026-04-01", ())
    assert list(found.fields) == ["Logged", "Source", "Problem", "Area", "Prior"]
    assert problems(text) == []


words = st.from_regex(r"[\w`*#:\[\]<>.&\\—-]{1,9}( [\w`*#:\[\]<>.&\\—-]{1,9}){0,4}", fullmatch=True).map(
    "x {} x".format
)


@given(st.sampled_from(["BUG-00123456", "GAP-12e4", "DEBT-0b10", "BUG-hw7q"]), words, words, words)
def test_write_then_read_is_the_identity(card_id, summary, problem, source):
    text = card_text(card_id, summary, "2026-04-01", problem=problem, area="a.py", source=source, prior="p")
    found = parse_card(text)
    assert (found.title_id, found.summary) == (card_id, summary)
    assert list(found.fields.values()) == ["2026-04-01", source, problem, "a.py", "p"]
