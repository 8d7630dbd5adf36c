import json
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sess.base.files import fingerprint
from sess.ledger.backlog import new_cards
from sess.ledger.backlog.new_cards import draft_card, likely_duplicates
from sess.ledger.files.edits import apply_edit
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import open_workspace
from tests.support.cards import PLAN, block, card, card_file, counter_readme, parsed
from tests.support.claude_log import ClaudeLog
from tests.support.sandbox import SESS

PATH = "docs/work/BUG-012.md"
TOKEN = "ghp_" + "a1B2" * 9


def test_a_card_from_log_to_resolve(repo):
    assert repo.sess("card", "list", "--json").json == []
    logged = repo.sess("card", "log", "bug", "Login drops the redirect", "--area", "login.py", "--json").json
    card_id, path = logged["id"], logged["path"]
    assert re.fullmatch(r"BUG-[0-9a-hjkmnp-tv-z]{4}", card_id)
    assert repo.status() == [f"?? {path}", "?? docs/work/README.md"]
    repo.sess("card", "append", card_id.lower(), "plan", "-", stdin="1. Test\n2. Fix\n")
    repo.sess("card", "append", card_id, "Progress", f"Step 1 done with {TOKEN}. Next step: 2")
    assert TOKEN not in repo.read(path)
    shown = repo.sess("card", "show", card_id, "--json").json
    assert ([step["done"] for step in shown["steps"]], shown["next_step"]) == ([True, False], "Fix")
    assert repo.sess("card", "show", card_id).out == repo.read(path)
    repo.sess("lint", "--strict")
    head = repo.commit("Log it")
    assert repo.sess("card", "resolve", card_id, "--why", "It is kept now", "--json").json["copy"] is None
    assert (repo.status(), repo.head()) == ([f" D {path}"], head)


def test_the_list_is_oldest_first_and_survives_a_broken_file(repo):
    repo.write("docs/work/GAP-7k2f.md", card("GAP-7k2f", logged="1 Feb 2026", summary="Red \x1b[31mtext"))
    repo.write(PATH, card("BUG-012"))
    repo.write("docs/work/DEBT-001.md", b"\0\1")
    repo.write("docs/work/TEMPLATE.md", card("BUG-000"))
    result = repo.sess("card", "list")
    assert result.out == "GAP-7k2f  2026-02-01  Red text\nBUG-012   2026-03-01  Login drops the redirect\n"
    assert "DEBT-001.md is not a text file" in result.err
    assert repo.sess("card", "list", "--json").json[1] == {
        "id": "BUG-012",
        "type": "BUG",
        "summary": "Login drops the redirect",
        "logged": "2026-03-01",
        "path": PATH,
        "progress": None,
        "verdict": None,
        "evidence": None,
    }


def test_the_list_is_filtered_and_shows_progress(repo):
    repo.write(PATH, card("BUG-012", PLAN, block("Progress", "Steps 1 and 2 done.")))
    repo.write("docs/work/GAP-001.md", card("GAP-001", summary="No export"))
    assert repo.sess("card", "list").out.splitlines() == [
        "BUG-012  2026-03-01  2/3  Login drops the redirect",
        "GAP-001  2026-03-01       No export",
    ]
    (row,) = repo.sess("card", "list", "PARSER", "home page", "--json").json
    assert (row["id"], row["progress"]) == ("BUG-012", {"done": 2, "total": 3})
    assert repo.sess("card", "list", "--type", "gap").out == "GAP-001  2026-03-01  No export\n"
    assert repo.sess("card", "list", "parser", "--type", "GAP").out == "No open card matches.\n"


def test_a_cards_folder_that_does_not_exist_is_a_warning(repo):
    repo.write(".sess.toml", '[cards]\ndir = "backlgo"\n')
    for command in (["card", "list"], ["lint"]):
        assert "`cards.dir` is set to backlgo, which does not exist" in repo.sess(*command).err


def test_broken_frontmatter_is_kept_by_append_and_named_by_lint(repo):
    before = '---\ncolour: "teal\n---\n' + card("BUG-012")
    repo.write(PATH, before)
    repo.sess("card", "append", "BUG-012", "plan", "x")
    assert repo.read(PATH).startswith(before)
    assert repo.sess("lint", code=1).out.startswith(f"{PATH}:2:1: S101 ")


@pytest.mark.parametrize(
    ("encoding", "summary"),
    [("shift_jis", "ログイン後にリダイレクトが失われる"), ("gbk", "登录之后跳转地址丢失了")],
)
def test_a_card_in_a_legacy_encoding_is_read_and_keeps_it(repo, encoding, summary):
    before = card("BUG-012", PLAN, summary=summary).replace("—", "-").replace(" · ", "\n").encode(encoding)
    repo.write(PATH, before)
    repo.sess("card", "append", "BUG-012", "progress", f"Steps 1–2 done. {summary}")
    after = (repo / PATH).read_bytes()
    assert after.startswith(before) and after.decode(encoding).endswith(f"{summary}\n")
    (row,) = repo.sess("card", "list", "--json").json
    assert (row["summary"], row["progress"]["done"]) == (summary, 2)


def test_a_misnamed_card_is_pointed_out(repo):
    repo.write("docs/work/BUG_012.md", card("BUG-012"))
    repo.write("docs/work/gap-analysis.md", "Notes")
    for command in (["card", "list"], ["lint"]):
        said = repo.sess(*command).err
        assert "docs/work/BUG_012.md is not read as a card. Rename it to BUG-012.md." in said
        assert "analysis" not in said


def test_an_append_keeps_every_byte_and_the_line_ends(repo):
    before = ("\ufeff---\nid: 00123456\n---\n" + card("BUG-012", PLAN).rstrip()).replace("\n", "\r\n")
    repo.write(PATH, before)
    days = {datetime.now(UTC).date()}
    repo.sess("card", "append", "BUG-012", "amendment", "Logout too.\n## Why")
    days.add(datetime.now(UTC).date())
    assert repo.read(PATH) in {
        f"{before}\r\n\r\n## Amendment — {day}\r\n\r\nLogout too.\r\n\r\n### Why\r\n" for day in days
    }


def test_two_clones_log_offline_and_merge_without_a_collision(repo):
    other = repo.clone("other")
    for clone in (repo, other):
        clone.sess("card", "log", "BUG", f"Found in {clone.path.name}")
        clone.commit("Log a card")
    other.git("pull", "-q", "--no-rebase", "--no-edit")
    first, second = other.sess("card", "list", "--json").json
    other.sess("lint", "--strict")
    other.write(second["path"], other.read(first["path"]))
    duplicates = [f for f in other.sess("lint", "--json", code=1).json["findings"] if f["code"] == "S205"]
    assert [each["path"] for each in duplicates] == sorted([first["path"], second["path"]])
    assert all(first["path"] in each["message"] and second["path"] in each["message"] for each in duplicates)


def test_parallel_logs_keep_counting_in_a_configured_folder(sandbox, repo):
    repo.write(".sess.toml", '[cards]\ndir = "backlog"\n')
    repo.write("backlog/README.md", counter_readme())
    command = (SESS, "card", "log", "BUG")
    runs = [sandbox.spawn(*command, name, cwd=repo.path, stdout=subprocess.DEVNULL) for name in "xyz"]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert sorted(path.stem for path in (repo / "backlog").glob("BUG*")) == ["BUG-013", "BUG-014", "BUG-015"]
    assert repo.read("backlog/README.md") == counter_readme().replace("BUG-012", "BUG-015")


def test_any_of_several_drafts_can_be_applied_alone(repo):
    repo.write("docs/work/README.md", counter_readme())
    workspace = open_workspace(repo.path)
    first, _ = draft_card(workspace, "BUG", "One")
    second, edits = draft_card(workspace, "BUG", "Two", taken=[first])
    for edit in edits:
        apply_edit(repo.path, edit)
    assert (first, second) == ("BUG-013", "BUG-014")
    assert "`BUG-014`" in repo.read("docs/work/README.md")


def test_an_id_that_was_ever_used_is_drawn_again(repo, monkeypatch):
    repo.commit("Mention it", {"notes.md": "see BUG-a001"})
    repo.git("checkout", "-qb", "side")
    repo.commit("Resolve BUG-a002")
    repo.git("checkout", "-q", "main")
    repo.write("docs/work/BUG-a003.md", "")
    draws = (f"BUG-a00{number}" for number in range(1, 9))
    monkeypatch.setattr(new_cards, "random_ids", lambda *_: draws)
    assert draft_card(open_workspace(repo.path), "BUG", "New", taken=["BUG-a004"])[0] == "BUG-a005"


@pytest.mark.parametrize(
    ("summary", "area", "is_likely"),
    [
        ("The redirect is dropped at login", "", True),
        ("Slow redirect after a failed login on mobile Safari", "src/login.py", True),
        ("Slow redirect after a failed login on mobile Safari", "src/cache.py", False),
        ("The export is slow", "src/login.py", False),
    ],
)
def test_likely_duplicates(summary, area, is_likely):
    assert bool(likely_duplicates([parsed()], summary, area)) is is_likely


def test_a_likely_duplicate_is_logged_with_a_warning(repo):
    repo.commit("Log", card_file("BUG-012"))
    assert "may be a duplicate of BUG-012" in repo.sess("card", "log", "BUG", "Login drops redirects").err
    assert len(list((repo / "docs/work").iterdir())) == 2


def test_resolving_uncommitted_text_keeps_a_copy(repo):
    repo.commit("Log", card_file("BUG-012"))
    repo.write(PATH, card("BUG-012", PLAN))
    result = repo.sess("card", "resolve", "BUG-012", "--json").json
    assert Path(result["copy"]).read_text() == card("BUG-012", PLAN)
    assert "never committed" in result["warnings"][0]


def test_a_session_claims_the_files_that_it_has_sess_write(repo):
    repo.commit("Log", {**card_file("BUG-012"), **card_file("BUG-013")})
    session = ClaudeLog(repo).prompt("Tidy the backlog").go_live("busy")
    new = session.sess("card", "log", "GAP", "No export", "--json").json["path"]
    session.sess("card", "append", "BUG-012", "design", "Keep it in the session.")
    session.sess("card", "resolve", "BUG-013")
    repo.sess("card", "log", "DEBT", "The person's own")
    claims = load_marks(open_workspace(repo.path).store, "claude", session.id).claims
    assert {path: claim.content for path, claim in claims.items()} == {
        **{str(repo / path): fingerprint(repo.read(path)) for path in (new, PATH)},
        str(repo / "docs/work/BUG-013.md"): None,
    }


def test_a_secret_from_a_prompt_is_masked_in_what_the_agent_notes_and_logs(repo):
    repo.commit("Log", {**card_file("BUG-012", PLAN), **card_file("BUG-013")})
    session = ClaudeLog(repo).prompt("Take BUG-012. The password is Tr0ub4dor").write("a.py", "1\n")
    session.go_live("busy")
    typed = "Sign in with Tr0ub4dor"
    session.sess("note", "watch-out", typed)
    session.sess("note", "decision", typed)
    session.sess("card", "log", "GAP", typed, "--problem", typed)
    session.sess("card", "append", "BUG-012", "design", typed)
    session.sess("card", "resolve", "BUG-013", "--why", typed)
    finding = {"kind": "finding", "text": "How", "edit": {"path": "README.md", "old": "app", "new": typed}}
    (repo.sandbox.home / "notes.json").write_text(json.dumps([finding]))
    session.sess("note", "--from", repo.sandbox.home / "notes.json")
    session.sess("handover")
    session.sess("close", "--park", "--yes")
    written = repo.git("log", "--patch") + repo.read("HANDOVER.md")
    assert "Sign in with" in written and "Tr0ub4dor" not in written
    assert "Sign in with" in repo.read("README.md")


def test_bad_input_changes_nothing(sandbox, repo):
    repo.commit("Log", card_file("BUG-012"))
    (sandbox.home / "outside.md").write_text(card("BUG-013"))
    (repo / "docs/work/BUG-013.md").symlink_to(sandbox.home / "outside.md")
    before = repo.snapshot()
    cases = [
        (("log", "TASK", "x"), 2, "BUG, DEBT and GAP"),
        (("log", "BUG", " \n"), 2, "summary is empty"),
        (("append", "BUG-012", "musing", "x"), 2, "not a kind of block"),
        (("append", "BUG-012", "plan", ""), 2, "text is empty"),
        (("append", "BUG-12", "plan", "x"), 1, "Did you mean BUG-012?"),
        (("resolve", "../../README"), 1, "There is no card"),
        (("append", "BUG-013", "plan", "x"), 1, "leads outside"),
    ]
    for arguments, code, said in cases:
        assert said in repo.sess("card", *arguments, code=code).err
        assert repo.snapshot() == before
