from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.closeout.backlog import Backlog
from sess.closeout.docs.document import Document, Finding, heading_slug
from sess.closeout.docs.findings import propose, splices
from sess.closeout.moves import edit_move
from sess.closeout.plan import Facts, Plan, Wishes
from sess.ledger.files.edits import Edit, apply_edit, edited
from sess.ledger.model import OwnedFile
from sess.ledger.state.notes import Note
from tests.support.integration import every_byte
from tests.support.summaries import situation

CARD = "docs/work/BUG-012.md"
FACT = "The scheduler retries a failed job three times and then moves it to the dead letter queue."
FILES = {
    "README.md": "# app\n\nSee the [guide](docs/guide.md#install-it) and `src/engine.py`.\n",
    "docs/guide.md": f"# Guide\n\n## Install it\n\nSee [readme](../README.md).\n\n## Retries\n\n{FACT}\n",
    "docs/old.md": "# Old\n\n[Long broken](nowhere.md), `src/vanished.py`, BUG-012.\n",
    CARD: "# BUG-012 — Login fails\n\n**Logged:** 2026-01-01\n",
    "src/engine.py": "def run():\n    return 1\n",
}


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files=FILES)


Report = namedtuple("Report", "moves checked reading_list")


def report(repo, drafts=(), notes=()):
    here = situation(repo, notes=notes)
    offered = [OwnedFile(file, "mine") for file in here.checkout.dirty]
    plan = Plan(str(repo.path), Wishes(), "done", moves=tuple(drafts))
    moves = propose(Facts(here, [], offered, set(), Backlog(here.workspace), None, ()), plan)
    return Report(moves, plan.docs_checked, list(plan.reading_list))


def rows(repo, drafts=()):
    return {move.id: move for move in report(repo, drafts).moves}


def mend(repo, *expected):
    """Apply the rows, which must be just these and must leave nothing more to find."""
    found = rows(repo)
    assert list(found) == list(expected)
    for edit in (edit for move in found.values() for edit in move.edits):
        apply_edit(repo.path, edit)
    assert rows(repo) == {}
    return found


def append(repo, name, text):
    repo.write(name, repo.read(name) + text)


def test_old_faults_are_no_business_of_a_change_that_did_not_cause_them(repo):
    assert report(repo) == ([], 0, [])
    append(repo, "src/engine.py", "# faster\n")
    repo.write("docs/old.md", repo.read("docs/old.md").replace("[Long", "Reworded: [Long") + "\nMore.\n")
    before = every_byte(repo)
    assert report(repo) == ([], 3, [{"path": "README.md", "why": "names src/engine.py, which changed"}])
    assert every_byte(repo) == before


SOUND = [
    "```\n[x](gone.md) BUG-012\n```",
    "- item\n\n  ~~~\n  [x](gone.md)\n  ~~~",
    "    [x](gone.md)",
    "`[x](gone.md)` and ``[x](gone.md)``",
    "<!-- [x](gone.md) -->",
    r"\[x](gone.md)",
    "[x](https://example.com/a.md) [y](mailto:a@example.com) [z](../../issues) [w](/site/page)",
    "[x](guide) [y](guide.html#retries) [z](../src/) [w](../src/engine.py#L1) [v](..) [u](#top)",
    '[x](guide.md#Install-It "Title") [y](<guide.md>) [z](guide.md?plain=1#L3)',
    '<a id="here"></a> [x](#here)\n\n## Twice\n\n## Twice\n\n[y](#twice-1)',
    "Über `uns` & *co*\n---\n\n[x](#%C3%BCber-uns--co)",
    "[^1]: footnote\n\n[x]({page}.md), a GAP-card and BUG-xxxx",
    'Call handlers[name](event) and set src="gone.js".\n\n[Note]: important',
    "<a name=here></a> [x](#here)",
    *("!!! note\n\n        [x](gone.md)", "!!! note\n\n    ```\n    [x](gone.md)\n    ```"),
    *("!!! note\n    Text.\n\nMore.\n\n    [x](gone.md)", "```\n!!! note\n    [x](gone.md)\n```"),
    "<pre>\n[x](gone.md)\n</pre>",
    "<h2>In HTML</h2>\n\n[x](#in-html) [y](#user-content-new) [z](guide.md#:~:text=job)",
]


def test_sound_or_quoted_text_gets_no_row(repo):
    for number, text in enumerate(SOUND):
        repo.write(f"docs/new{number}.md", f"# New\n\n{text}\n")
    assert rows(repo) == {}


BROKEN = [
    "[x](gone.md)",
    "[x](guide.md#gone)",
    "[![x](gone.png)](guide.md)",
    *("[x]: gone.md", "> [x]: gone.md", "[x]:\n  gone.md", "[x](gone.md (title))", "[x](LICENSE)"),
    '<img src="gone.png">',
    *('!!! note "Title"\n\n    [x](gone.md)', "Text.\n???+ tip\n    One.\n\n    [x](gone.md)"),
    *(
        '=== "Tab"\n\n    !!! note\n\n        [x](gone.md)',
        "- item\n\n    !!! note\n\n        [x](gone.md)",
    ),
    "[`x`\ny](#gone)",
]


def test_new_broken_link_with_no_obvious_target_logs_a_card_once(repo):
    paths = [f"docs/new{number:02}.md" for number in range(len(BROKEN))]
    for path, text in zip(paths, BROKEN, strict=True):
        repo.write(path, f"# New\n\n{text}\n")
    found = mend(repo, *(f"log:doc-update:{path}" for path in paths))
    assert [row.evidence.partition(":")[0] for row in found.values()] == paths


@pytest.mark.parametrize("staged", [True, False])
def test_renamed_doc_has_links_to_it_and_from_it_mended(repo, staged):
    (repo / "docs/user").mkdir()
    (repo / "docs/guide.md").rename(repo / "docs/user/manual.md")
    if staged:
        repo.git("add", "-A")
    mend(repo, "doc-update:README.md", "doc-update:docs/user/manual.md")
    assert "[guide](docs/user/manual.md#install-it)" in repo.read("README.md")
    assert "[readme](../../README.md)" in repo.read("docs/user/manual.md")


def test_reworded_heading_takes_its_links_along_and_other_bytes_stay(repo):
    saved = b"\xef\xbb\xbf" + FILES["README.md"].replace("\n", "\r\n").encode() * 2
    repo.commit("Save on Windows", {"README.md": saved})
    repo.write("docs/guide.md", FILES["docs/guide.md"].replace("Install it", "Setting up"))
    mend(repo, "doc-update:README.md")
    assert (repo / "README.md").read_bytes() == saved.replace(b"install-it", b"setting-up")


def test_mended_link_keeps_how_it_was_written(repo):
    links = "[a](../{0}/engine.py#L1) [b](./{1}.md?plain=1#Retries) [c](../{0}/)\n"
    links += "[d]({1}) [e]({1}.html#retries)\n"
    repo.commit("Link", {"docs/old.md": links.format("src", "guide"), "README.md": "# app\n"})
    repo.git("mv", "src", "lib")
    repo.git("mv", "docs/guide.md", "docs/manual.md")
    mend(repo, "doc-update:docs/old.md")
    assert repo.read("docs/old.md") == links.format("lib", "manual")


def test_link_follows_its_section_and_not_whatever_took_its_place(repo):
    repo.write("docs/guide.md", f"# Guide\n\n## Licence\n\nMIT.\n\n## Retries\n\n{FACT}\n")
    assert list(rows(repo)) == ["log:doc-update:README.md"]
    repo.write("docs/guide.md", FILES["docs/guide.md"].replace("Install it", "Needs\n\nGit.\n\n## Setup"))
    mend(repo, "doc-update:README.md")
    assert "guide.md#setup" in repo.read("README.md")


def test_links_to_repeated_headings_follow_their_sections(repo):
    page = "# Page\n\n[a](#{}) [b](#{})\n\n## {}\n\nOf the server.\n\n## Options\n\nOf the client.\n"
    repo.commit("Add", {"docs/page.md": page.format("options", "options-1", "Options")})
    repo.write("docs/page.md", page.format("options", "options-1", "Flags"))
    (row,) = rows(repo).values()
    for edit in row.edits:
        apply_edit(repo.path, edit)
    assert repo.read("docs/page.md") == page.format("flags", "options", "Flags")
    assert rows(repo) == {}


def test_one_link_answers_for_every_copied_paragraph(repo):
    repo.write("docs/new.md", f"# New\n\n{FACT}\n\nAgain: {FACT}\n")
    mend(repo, "restatement:docs/new.md")
    assert repo.read("docs/new.md").count("guide.md)") == 1


def test_mention_of_a_moved_path_is_mended_and_of_a_deleted_one_logged(repo):
    repo.commit("Add history", {"docs/log.md": "---\ndimension: history\n---\nAdded `src/engine.py`.\n"})
    (repo / "src/engine.py").unlink()
    assert "README.md:3: src/engine.py is removed" in rows(repo)["log:doc-update:README.md"].evidence
    repo.write("lib/engine.py", FILES["src/engine.py"])
    mend(repo, "doc-update:README.md")
    assert "`lib/engine.py`" in repo.read("README.md")


def test_files_that_share_only_short_lines_are_no_rename_and_an_old_version_keeps_its_path(repo):
    text = "Set `a/ports.json`. It was `git show v1:a/ports.json`.\n"
    repo.commit("Add", {"docs/old.md": text, "a/ports.json": '{\n  "http": 80\n}\n'})
    (repo / "a/ports.json").unlink()
    repo.write("a/users.json", '{\n  "admin": "root"\n}\n')
    assert list(rows(repo)) == ["log:doc-update:docs/old.md"]
    repo.write("a/net.json", '{\n  "http": 80\n}\n')
    mend(repo, "doc-update:docs/old.md")
    assert repo.read("docs/old.md") == text.replace("ports", "net", 1)


def test_link_that_a_resolve_will_break_goes_with_the_resolve_and_cards_are_exempt(repo):
    repo.commit(
        "Link",
        {"docs/old.md": "See [the bug](work/BUG-012.md).\n", "docs/work/GAP-001.md": "[x](BUG-012.md)\n"},
    )
    resolve = edit_move("resolve:BUG-012", "", [Edit(CARD, delete=True)])
    (row,) = rows(repo, [resolve]).values()
    assert (row.kind, row.requires) == ("doc-update", ("resolve:BUG-012",))
    assert edited(row.edits[0], (repo / "docs/old.md").read_bytes()) == b"See the bug.\n"


def test_link_follows_a_card_that_git_renamed(repo):
    repo.commit("Link", {"docs/old.md": "See [the bug](work/BUG-012.md).\n"})
    repo.git("mv", CARD, "docs/work/BUG-013.md")
    mend(repo, "doc-update:docs/old.md")
    assert repo.read("docs/old.md") == "See [the bug](work/BUG-013.md).\n"


def test_drafted_text_is_checked_too(repo):
    draft = edit_move("fix-now:1", "", [Edit("README.md", append="[x](gone.md)")])
    (row,) = rows(repo, [draft]).values()
    assert (row.kind, row.requires) == ("log", ("fix-now:1",))


def test_pin_goes_stale_when_the_agents_model_changes(repo):
    agent = "---\nmodel: {}\n---\n"
    pins = "The `reviewer` runs on Sonnet.\n\n`reviewer` and `scout` use sonnet.\n\n`scout` is on opus.\n"
    files = {"agents/reviewer.md": agent.format("sonnet"), "agents/scout.md": agent.format("haiku")}
    repo.commit("Add agents", files | {"docs/agents.md": pins})
    repo.write("agents/reviewer.md", agent.format("opus"))
    mend(repo, "doc-update:docs/agents.md")
    assert repo.read("docs/agents.md") == pins.replace("Sonnet", "Opus")


def test_card_id_in_a_durable_doc_is_dropped_or_replaced_by_a_commit(repo):
    repo.write("docs/new.md", "Login retries (see BUG-012).\n\nBUG-012 has the details.\n")
    repo.write("docs/log.md", "---\ndimension: history\n---\nFixed BUG-012.\n")
    repo.write("docs/decisions.md", "Kept the lock (BUG-012).\n")
    mend(repo, "volatile-id:docs/new.md")
    assert (
        repo.read("docs/new.md")
        == f'Login retries.\n\n"Login fails" (logged in {repo.head()[:7]}) has the details.\n'
    )


def test_terminology_is_off_without_a_glossary_and_keeps_to_whole_words(repo):
    repo.write("docs/new.md", "Open a ticket. Ticketing and `ticket` stay. Each Ledger has one.\n")
    assert rows(repo) == {}
    glossary = "**Card**: a unit of work.\n_Avoid_: ticket, issue\n\n**Ledger**: a list.\n"
    repo.commit("Add a glossary", {"docs/terminology.md": glossary})
    mend(repo, "terminology:docs/new.md")
    expected = "Open a card. Ticketing and `ticket` stay. Each [Ledger](terminology.md) has one.\n"
    assert repo.read("docs/new.md") == expected


def test_a_rule_that_would_reword_prose_is_unticked_and_a_mended_link_is_not(repo):
    files = {
        "docs/terminology.md": "**Card**: a unit of work.\n_Avoid_: ticket\n",
        "agents/scout.md": "---\ndescription: Use when: lost\nmodel: haiku\n---\n",
    }
    repo.commit("Add a glossary and an agent", files)
    lines = ["A Kerberos ticket (see BUG-012).", "[Run it](engine.py).", "The `scout` runs on Opus.", FACT]
    repo.write("docs/new.md", "\n\n".join(lines))
    assert [(move.kind, move.default) for move in report(repo).moves] == [
        ("doc-update", True),
        ("doc-update", False),
        ("volatile-id", False),
        ("terminology", False),
        ("restatement", False),
    ]


def test_verbatim_copy_gets_a_link_home_but_moved_text_does_not(repo):
    repo.write("docs/new.md", f"# New\n\n{FACT.replace(' and ', chr(10) + 'and ')}\n")
    mend(repo, "restatement:docs/new.md")
    assert repo.read("docs/new.md").endswith("queue. (See [docs/guide.md](guide.md).)\n")
    repo.write("docs/new.md", f"# New\n\n{FACT}\n")
    repo.write("docs/guide.md", FILES["docs/guide.md"].replace(FACT, ""))
    assert rows(repo) == {}


def test_two_new_copies_have_no_home(repo):
    for name in "ab":
        repo.write(f"docs/{name}.md", FACT.replace("three", "nine").replace("dead", "lost"))
    mend(repo, "log:restatement:docs/b.md")


def test_scope_grows_by_setting_and_by_surface_file(repo):
    for name in ("notes/a.md", "guides/b.md", "other/c.md"):
        repo.write(name, "[x](gone.md)\n")
    repo.write(".sess.toml", '[docs]\npaths = ["notes"]\n')
    repo.write(".claude/doc-surface", "\ufeff# more docs\r\nguides/**/*.md\r\n")
    found = rows(repo)
    assert list(found) == ["log:doc-update:guides/b.md", "log:doc-update:notes/a.md"]
    assert len({row.paths for row in found.values()}) == 2


def test_note_becomes_its_row_and_spares_the_rule_its_own(repo):
    (repo / "src/engine.py").unlink()
    edit = Edit("README.md", old=" and `src/engine.py`", new="")
    (row,) = report(repo, notes=(Note("doc", "Drop it", row="park-doc", edit=edit, number=1),)).moves
    assert (row.kind, row.edits, row.default) == ("park-doc", (edit,), True)


def test_changed_premise_puts_docs_and_gap_cards_on_the_reading_list(repo):
    repo.commit(
        "Add", {"docs/overview.md": "## Problem\n\nSlow.\n", "docs/work/GAP-001.md": "# GAP-001 — x\n"}
    )
    repo.write("docs/overview.md", "## Problem\n\nCostly.\n")
    assert {"docs/work/GAP-001.md", "README.md"} <= {entry["path"] for entry in report(repo).reading_list}


def test_binary_and_linked_docs_are_passed_over(repo, sandbox):
    repo.write("docs/blob.md", b"\0[x](gone.md)")
    (sandbox.home / "outside.md").write_text("[x](gone.md)\n")
    (repo / "docs/link.md").symlink_to(sandbox.home / "outside.md")
    assert rows(repo) == {}


@pytest.mark.parametrize(
    ("heading", "slug"),
    [
        ("What's *new*?", "whats-new"),
        ("`a_b` — [c](d)", "a_b--c"),
        ("安装 指南", "安装-指南"),
        ("🚀 Go &amp; run", "-go--run"),
    ],
)
def test_slugs_are_githubs(heading, slug):
    assert heading_slug(heading) == slug


@given(st.text("ab \n", min_size=1, max_size=40).map("x{}".format), st.data())
def test_edits_apply_one_after_another_and_give_the_mended_text(text, data):
    doc = Document("a.md", text)
    starts = data.draw(st.sets(st.integers(0, len(text) - 1), min_size=1, max_size=4))
    found = [
        Finding("doc-update", doc, (start, start + 1), "", data.draw(st.text("ab", max_size=3)))
        for start in starts
    ]
    fixes = {finding.span[0]: finding.fix for finding in found}
    (edits, fixed), content = splices(found), text.encode()
    for edit in edits:
        content = edited(edit, content)
    assert content.decode() == fixed == "".join(fixes.get(at, char) for at, char in enumerate(text))


def test_link_follows_a_reworded_heading_that_has_only_subsections(repo):
    page = "# Page\n\n[a](#{})\n\n## {}\n\n### Linux\n\nUse the package.\n"
    repo.commit("Add", {"docs/page.md": page.format("install", "Install")})
    repo.write("docs/page.md", page.format("install", "Setup"))
    (row,) = mend(repo, "doc-update:docs/page.md").values()
    assert row.draft == "- [a](#install)\n+ [a](#setup)"
