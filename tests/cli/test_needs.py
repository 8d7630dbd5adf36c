import subprocess
import time

import pytest
from rich.cells import cell_len

from sess.base.config import Settings
from sess.cli.needs import need_json
from sess.fleet.needs import find_needs
from sess.fleet.state import read_states
from tests.support.claude_log import ClaudeLog
from tests.support.tmux import patched_sess
from tests.support.waiting import wait_for


def session(repo, name, minutes_ago=0):
    log = ClaudeLog(repo, name=name)
    log.at = time.time() - minutes_ago * 60 if minutes_ago else None
    return log.prompt("Build the cart")


def asking(repo, name, text="Which database?"):
    return session(repo, name).ask(text, ["Postgres", "SQLite"]).go_live("waiting", "input needed")


def needs(repo, *flags, **options):
    return repo.sess("needs", "--json", *flags, **options).json


def needs_now(**changes):
    """The same rows as `needs`, without the cost of starting the command."""
    settings = Settings(**changes)
    return [need_json(need, None, settings) for need in find_needs(read_states(settings), settings)]


@pytest.fixture
def fleet(repo):
    session(repo, "docs", 30).reply("Drafted.\n\n**WAITING:** the API key from ops").go_live()
    session(repo, "web", 17).reply("The cart is in.").go_live()
    session(repo, "jobs").fail(429).go_live()
    asking(repo, "api")
    session(repo, "recent", 1).reply("Done.").go_live()
    session(repo, "busy", 60).go_live("busy")
    session(repo, "crashed", 60).reply("Done.").go_live().crash()
    session(repo, "detached", 60).reply("Done.").go_live(kind="bg")
    ClaudeLog(repo).go_live(statusUpdatedAt=1)


def test_the_panel_shows_each_kind_in_order(repo, fleet):
    banner, ask, error, *rest = repo.sess("needs").out.split("\n\n")
    assert banner.splitlines() == [
        "╔════════════════════════════════════════════╗",
        "║  ⚡ FLEET STATUS · 4 NEED YOU ⚡           ║",
        "║  🔴 1 err  🟡 1 ask  ⚪ 1 idle  🟢 1 wait  ║",
        "║  highest priority: api (ASK)               ║",
        "╚════════════════════════════════════════════╝",
    ]
    assert ask == "▸ 🟡 api ─ Which database?\n    ① Postgres\n    ② SQLite"
    assert error.startswith("▸ 🔴 jobs ─ rate_limited (API Error")
    assert rest == [
        "▸ ⚪ web ─ idle 17m\n    'The cart is in.'",
        "▸ 🟢 docs ─ WAITING: the API key from ops\n",
    ]


def test_the_json_has_a_context_for_each_kind(repo, fleet):
    ask, error, idle, wait = needs(repo)
    expected = {"question": "Which database?", "multi_select": False, "permission": False}
    assert {key: ask["context"][key] for key in expected} == expected
    assert error["context"]["pattern"] == "rate_limited"
    assert idle["context"] == {"idle_minutes": 17, "last_assistant_text": "The cart is in."}
    assert wait["context"] == {"marker": "WAITING:", "text": "the API key from ops"}
    assert (ask["route_hint"], ask["source"], ask["session"]["sources"]) == ("none", "agent", ["agent"])
    assert (ask["session"]["cwd"], ask["session"]["workspace_name"]) == (str(repo.path), "app")


def test_the_idle_threshold_comes_from_the_flag_then_the_environment(repo, fleet):
    assert repo.sess("needs", "--count", env={"SESS_IDLE_MIN": "20"}).out == "3\n"
    assert repo.sess("needs", "--count", "--idle-min", "0.5", env={"SESS_IDLE_MIN": "20"}).out == "5\n"


def test_only_the_session_flag_leaves_a_need_out(repo):
    api, _ = asking(repo, "api"), asking(repo, "web")
    assert [need["session"]["name"] for need in needs(repo, "--session", "api")] == ["web"]
    assert len(needs(repo, "--session", "none")) == len(needs(repo, env=api.env)) == 2


def test_an_empty_panel_needs_no_repository_and_no_git(sandbox):
    result = sandbox.sess("needs", env={"PATH": "/nowhere"})
    assert "0 NEED YOU" in result.out
    assert "priority" not in result.out


def test_ten_cards_show_and_the_banner_stays_aligned(repo):
    asking(repo, "日本語のとても長いセッションの名前 e\u0301")
    for number in range(11):
        session(repo, f"s{number}", 10).reply("Done.").go_live()
    lines = repo.sess("needs").out.splitlines()
    assert len({cell_len(line) for line in lines[:5]}) == 1
    assert (sum(line.startswith("▸") for line in lines), lines[-1]) == (10, "+ 2 more")
    assert len(needs_now()) == 12


def test_foreign_text_stays_text(repo):
    token = "ghp_" + "a1" * 18
    asking(repo, "api\x1b]0;x\x07", f"Use {token}\x1b[2J?\n▸ 🟡 forged ─ card")
    panel = repo.sess("needs").out
    for output in (panel, repo.sess("needs", "--json").out):
        assert not any(each in output for each in (token, "\x1b", "\\u001b"))
    assert panel.count("\n▸") == 1


def test_one_unreadable_transcript_hides_no_other_session(repo):
    asking(repo, "api")
    asking(repo, "broken").path.write_text('{"unheard": "of"}\n')
    result = repo.sess("needs", "--json")
    assert sorted(need["session"]["name"] for need in result.json) == ["api", "broken"]
    assert "unsupported" in result.err


def test_a_suggestion_lasts_as_long_as_its_card(repo):
    log = asking(repo, "api")
    (before,) = needs(repo)
    assert (before["enriched"], before["need_enrich"]) == (None, True)
    assert needs(repo, "--no-enrich")[0]["need_enrich"] is False
    assert needs(repo, env={"SESS_ENRICH": "0"})[0]["need_enrich"] is False

    repo.sess("suggest", before["enrich_key"], "Postgres, for JSONB", "--json")
    (after,) = needs(repo, "--no-enrich")
    assert (after["enriched"], needs(repo)[0]["need_enrich"]) == ("Postgres, for JSONB", False)
    assert "Postgres, for JSONB" in repo.sess("needs").out

    log.interrupt().prompt("Ask again").ask("Which cache?", ["Redis", "None"])
    assert needs(repo)[0]["enriched"] is None


def test_a_waiting_note_holds_until_the_next_turn(repo):
    log = session(repo, "api").go_live("busy")
    log.sess("note", "waiting", "the security review")
    assert needs_now() == []
    log.reply("Asked for a review.").go_live()
    assert needs_now()[0]["context"]["text"] == "the security review"
    log.prompt("It passed").reply("Good.")
    assert needs_now() == []


def test_a_dismissed_session_returns_with_its_next_turn(repo):
    log = session(repo, "api").reply("Done.").go_live()
    repo.sess("dismiss", "api", "--json")
    assert needs_now(idle_min=0) == []
    log.prompt("One more thing").reply("Done too.")
    assert len(needs_now(idle_min=0)) == 1


def test_watching_rings_once_for_each_new_need(repo, sandbox):
    output = sandbox.root / "watched"
    first = asking(repo, "api")
    with output.open("w") as file:
        quick = patched_sess("cli.needs", "_WATCH_SECONDS", 0.05)
        sandbox.spawn(*quick, "needs", "--watch", stdout=file, stderr=subprocess.STDOUT)

    def rings_once_it_shows(text):
        return wait_for(lambda: text in (seen := output.read_text()) and seen, text).count("\a")

    assert rings_once_it_shows("Which database?") == 1
    asking(repo, "web", "Which port?")
    assert rings_once_it_shows("Which port?") == 2
    first.crash()
    assert rings_once_it_shows("highest priority: web") == 2


def test_the_walk_asks_nothing_off_a_terminal(repo):
    asking(repo, "api")
    assert "sess answer" in repo.sess("needs", "--answer", stdin="\n", code=3).err
    assert len(repo.sess("needs", "--answer", "--json", code=3).json) == 1


def test_a_command_is_shown_whole_with_its_control_characters_spelled_out(repo):
    log = session(repo, "api")
    log.call("Bash", command="touch a \x1b]; touch hidden \x07")
    log.go_live("waiting", "permission prompt")
    assert needs_now()[0]["context"]["input"] == r"touch a \x1b]; touch hidden \x07"
