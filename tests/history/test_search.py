"""What `sess find` finds, and the index behind it."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.base.notices import take_warnings
from sess.history import entry, index
from sess.history.index import index_file
from sess.history.lookup import sessions_in
from sess.history.search import find_sessions, snippet_of
from tests.support.past import DAY, headless, past
from tests.support.sandbox import SESS

AWKWARD = 'Tried NEAR(a b) OR "x*" AND NOT col:y - 100% of a_b; O\'Neil ^top, '
AWKWARD += "(see {1}) \\ Straße ÉTÉ 重试机制 ログイン"


def found(*words, limit=20, **options):
    return [hit.session.id for hit in find_sessions(words, [], limit, **options)[0]]


def test_prompts_replies_titles_branches_and_paths_are_searched_and_tool_output_is_not(repo):
    repo.git("switch", "-qc", "feature/walrus")
    log = past(repo, "Look at the marmot", None, name="Otter plan", heron="")
    log.ask("Which ferret?", ["Old", "New"], answer="The lynx")
    log.say("The badger comes first.").bash("make", "pelican").reply("It was parseHttpHeader.")
    for word in ("marmot", "OTTER", "heron.py", "walrus", "badger", "httphead", "ferret", "lynx"):
        assert found(word) == [log.id], word
    assert found("marmot", "badger") == [log.id]
    assert found("pelican") == found("marmot", "pelican") == found("marmot badger") == []


def test_a_word_matches_exactly_where_it_is_a_substring(repo):
    log = past(repo, "Go", AWKWARD)
    spans = st.tuples(st.integers(0, len(AWKWARD)), st.integers(1, 12))
    parts = spans.map(lambda span: AWKWARD[span[0] :][: span[1]].upper())

    @given(parts | st.text(alphabet='ab_%*"()^:\\重机', min_size=1, max_size=5))
    def check(word):
        if word.strip():
            assert found(word) == ([log.id] if word.casefold() in AWKWARD.casefold() else [])

    check()
    for word in ("重试", "机", "グイ", "STRASSE", "e\u0301te\u0301", '"x*"', "%"):
        assert found(word) == [log.id], word
    assert found("a%b") == found("重机") == []


def test_a_title_outranks_many_mentions_which_outrank_one_and_helpers_come_last(repo):
    helper = headless(past(repo, "Summarise the webhook", "Webhook, webhook, webhook."))
    once = past(repo, "Tidy up", "I left the webhook alone.")
    often = past(repo, "Fix the bug", "The webhook failed. " * 9, ago=2 * DAY)
    titled = past(repo, "Add a webhook", ago=90 * DAY)
    assert found("webhook") == [titled.id, often.id, once.id, helper.id]


def test_the_words_as_one_phrase_outrank_the_same_words_apart(repo):
    together = past(repo, "Tidy up", "The price list is cached.", ago=3 * DAY)
    apart = past(repo, "Tidy up", "The list of each price is cached.")
    assert found("price", "list") == [together.id, apart.id]


def test_a_snippet_is_the_part_of_the_line_with_the_most_words():
    text = f"Only a retry here.\n{'Padding words. ' * 20}The Retry needs   jitter.\nRetry"
    assert snippet_of(text, ["retry", "jitter"]) == "…words. Padding words. The Retry needs jitter."


def test_the_command_from_any_folder_with_its_filters(repo, sandbox):
    old = past(repo.worktree("side"), "Add a webhook", ago=8.5 * DAY)
    live = past(sandbox.repo("site"), "Style the page", "The webhook is slow.").go_live()
    first, second = sandbox.sess("find", "webhook", "--json").json
    assert (first["id"], first["name"], first["repo"], first["live"]) == (
        old.id,
        "Add a webhook",
        "app",
        False,
    )
    assert first["reopen"] == f"claude --resume {old.id}"
    assert (second["id"], second["live"], second["snippet"]) == (live.id, True, "The webhook is slow.")
    assert sandbox.sess("find", "webhook", "--limit", "1").out == (
        f"{old.id[:8]}  Add a webhook  app · Claude · 8d ago\n\n"
        "More sessions match than the 1 shown. Add a word, or raise --limit.\n"
    )
    assert found("webhook", within=repo.path, limit=10**20) == [old.id]
    assert found("webhook", since=time.time() - 3 * DAY) == [live.id]
    assert sandbox.sess("find", "absent", "--json").json == []
    assert sandbox.sess("find", "webhook", "--since", "1m").out == "No such session holds `webhook`.\n"
    assert "3d" in sandbox.sess("find", "webhook", "--since", "lately", code=2).err


def test_only_what_changed_is_read_again_and_what_is_gone_is_dropped(repo, monkeypatch):
    growing, deleted, _ = past(repo, "Add alpha"), past(repo, "Add beta"), past(repo, "Add gamma")
    assert len(found("add")) == 3
    read, read_digest = [], entry.read_digest
    monkeypatch.setattr(
        entry, "read_digest", lambda session, **how: read.append(session.id) or read_digest(session, **how)
    )
    growing.rewind().prompt("Add delta").reply("Done.")
    deleted.path.unlink()
    assert (found("delta"), found("alpha"), found("beta")) == ([growing.id], [], [])
    assert read == [growing.id]


def test_the_index_is_private_and_holds_no_secret_even_one_that_is_revealed_later(repo):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    log = past(repo, f"Deploy with {token}", "I logged in with marmalade77.")
    assert found("marmalade77") == [log.id]
    log.prompt("The password is marmalade77").reply("Noted marmalade77.")
    assert (found("deploy"), found("marmalade77"), found(token)) == ([log.id], [], [])
    stored = index_file().read_bytes().lower()
    assert b"marmalade77" not in stored and token.lower().encode() not in stored
    assert (index_file().stat().st_mode & 0o777, index_file().parent.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data.replace(b"\xa5agent", b"\xc1agent"),
        lambda data: b"",
    ],
)
def test_a_damaged_index_is_rebuilt(repo, damage):
    log = past(repo, "Add a webhook")
    found("webhook")
    damaged = damage(index_file().read_bytes())
    index_file().write_bytes(damaged)
    assert found("webhook") == [log.id]
    assert index_file().read_bytes() != damaged


def test_an_index_that_cannot_be_written_is_done_without(repo, sandbox, monkeypatch):
    first = past(repo, "Add a webhook", ago=DAY)
    found("webhook")
    second = past(repo, "Add a webhook")
    monkeypatch.setattr(index, "_BUSY_SECONDS", 0)
    with closing(sqlite3.connect(index_file())) as other_process:
        other_process.execute("BEGIN IMMEDIATE")
        assert found("webhook") == [second.id, first.id]
    shutil.rmtree(sandbox.state)
    sandbox.state.write_text("not a folder")
    assert found("webhook") == [second.id, first.id]


def test_without_trigrams_in_sqlite_everything_works_and_a_search_says_what_is_missing(repo, monkeypatch):
    monkeypatch.setattr(index, "_TRIGRAM_TEXTS", index._TRIGRAM_TEXTS.replace("trigram", "unknown"))
    log, _ = past(repo, "Add a webhook"), past(repo, "Explain the build")
    assert (len(sessions_in([], repo.path, 0)), take_warnings()) == (2, [])
    log.prompt("Add retries").reply("Done.")
    assert found("webhook", "retries") == [log.id]
    assert "3.34" in take_warnings()[0]


def test_a_broken_transcript_costs_only_its_own_row(repo):
    good, broken = past(repo, "Add a webhook"), past(repo, "Add a webhook")
    content = broken.path.read_text()
    broken.path.write_bytes(bytes(range(1, 256)) * 20)
    assert found("webhook") == [good.id]
    (warning,) = take_warnings()
    assert broken.path.name in warning
    broken.path.write_text(content)
    assert (len(found("webhook")), take_warnings()) == (2, [])


def test_a_session_that_cannot_be_read_still_counts_as_an_author_in_its_worktree(repo):
    log = past(repo, "Add a webhook")
    header = {"type": "unheard-of", "cwd": str(repo.path), "sessionId": log.id}
    log.path.write_text(f"{json.dumps(header)}\ndamaged\n")
    assert [session.id for session in sessions_in([], repo.path, 0)] == [log.id]


def test_processes_that_index_at_once_each_find_everything(repo, sandbox):
    log = past(repo, "Add a webhook")
    for number in range(109):
        log.path.with_stem(f"copy-{number}").write_bytes(log.path.read_bytes())
    command = (SESS, "find", "webhook", "--json", "--limit", "999")
    runs = [sandbox.spawn(*command, stdout=subprocess.PIPE) for _ in range(2)]
    assert [run.communicate()[0].count(b'"snippet"') for run in runs] == [110] * 2
    with closing(sqlite3.connect(index_file())) as indexed:
        assert indexed.execute("SELECT count(*) FROM texts('web')").fetchone() == (110,)


def test_every_config_folder_is_seen_and_reopened_with_its_own_variable(repo, sandbox):
    def session_in(folder):
        sandbox.env["CLAUDE_CONFIG_DIR"] = str(folder)
        return past(repo, "Add a webhook")

    usual = sandbox.home / ".claude"
    work, far = session_in(sandbox.home / ".claude-work").go_live(), session_in(sandbox.root / "far")
    sandbox.sess("hook", "claude", stdin=f'{{"hook_event_name": "SessionStart", "session_id": "{far.id}"}}')
    plain = session_in(usual)
    shutil.copytree(usual, sandbox.home / ".claude.bak")
    named = plain.path.parent.rename(usual / "projects/a-name-of-its-own")
    os.rename(
        sandbox.home / ".claude.bak/projects" / plain.path.parent.name,
        sandbox.home / ".claude.bak/projects" / named.name,
    )
    hits = {hit["id"]: (hit["live"], hit["reopen"]) for hit in sandbox.sess("find", "webhook", "--json").json}
    assert hits == {
        plain.id: (False, f"claude --resume {plain.id}"),
        work.id: (True, f"env CLAUDE_CONFIG_DIR={work.config} claude --resume {work.id}"),
        far.id: (False, f"env CLAUDE_CONFIG_DIR={far.config} claude --resume {far.id}"),
    }
    work.write("easel.py", "E = 1\n")
    (file,) = repo.sess("status", "--json", "--session", "none").json["repo"]["dirty"]
    assert file["owner"] == "other"
