"""Messages reach the real client whole, reach only it, and never act as keys or commands."""

import os
import signal

import pytest

from sess.agents.clients import live_sessions
from sess.base.config import Settings
from sess.fleet import tmux
from sess.fleet.sending import send_message
from tests.support.claude_rig import ask, bash, question
from tests.support.model_server import Hold
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents


def send(repo, pane, text, code=0):
    return repo.sess("send", "--to", pane.session_id, "--", text, code=code)


def test_awkward_texts_arrive_whole(claude, repo):
    pane = claude.start(repo, width=70, height=24)
    texts = [
        "one\ntwo\nthree",
        "return x;",
        "-n hello",
        "Enter",
        "ends with a backslash \\",
        "look at @README",
        "well done :smile",
        "👩\u200d💻 ⚠\ufe0f می\u200cشود",
        "naïve 日本語 #{pane_id} $(id)",
        "word " * 140 + "end",
        "\n".join(f"row {number}" for number in range(3000)),
    ]
    for ended, text in enumerate(texts):
        send(repo, pane, text)
        claude.server.wait_for(text)
        pane.wait_turn_end(ended)
    send(repo, pane, "\u200ecafe\u0301 soft\xadly")
    claude.server.wait_for("café softly")


def test_text_never_runs_as_a_command_or_reaches_a_dialog(claude, repo):
    repo.write("x", "")
    pane = claude.start(repo)
    for text in ("!rm x", " \n!rm x", "\u200b!rm x", "\u2060!rm x", "\u200d /exit", "/exit", "exit", ":wq"):
        assert "command" in send(repo, pane, text, code=1).out
    send(repo, pane, "hello\x1b[201~\r!rm x\r")
    claude.server.wait_for("hello\n!rm x")
    assert (repo / "x").exists()
    pane.wait_turn_end()
    pane.submit("/model")
    pane.wait_for("Select model")
    assert "A prompt is open" in send(repo, pane, "2", code=1).out


def test_a_draft_is_refused_and_untouched_even_with_its_cursor_at_the_start(claude, repo):
    pane = claude.start(repo)
    pane.paste("half a draft")
    pane.wait_for("half a draft")
    pane.press("C-a")
    assert "draft" in send(repo, pane, "routed", code=1).out
    assert "❯\xa0half a draft\n" in pane.screen()
    assert not claude.server.received("routed")


def test_a_busy_session_gets_the_message_after_its_work(claude, repo):
    pane, hold = claude.start(repo), Hold()
    claude.on("work", [hold, "Done."])
    pane.submit("work")
    hold.wait_until_reached()
    pane.wait_for("esc to interrupt")
    assert repo.sess("needs", "--json", "--idle-min", "0").json == []
    assert "Queued" in send(repo, pane, "then update the docs").out
    hold.release()
    claude.server.wait_for("then update the docs")


def test_only_the_agents_own_pane_is_written_to(claude, repo, sandbox):
    pane = claude.start(repo, name="build")
    session_id = pane.session_id
    sandbox.tmux("split-window", "-t", pane.id, f"cat > {repo / 'beside'}")
    sandbox.tmux.open("sh", "-c", f"cat > {repo / 'namesake'}", name="build-2")
    send(repo, pane, "for the agent")
    claude.server.wait_for("for the agent")

    sandbox.tmux("set-option", "-w", "-t", pane.id, "synchronize-panes", "on")
    assert "synchronize-panes" in send(repo, pane, "for both", code=1).out
    sandbox.tmux("set-option", "-w", "-t", pane.id, "synchronize-panes", "off")
    sandbox.tmux("copy-mode", "-t", pane.id)
    assert "copy mode" in send(repo, pane, "while scrolling", code=1).out

    os.kill(pane.pid, signal.SIGKILL)
    sandbox.tmux("kill-session", "-t", "=build")
    repo.sess("send", "too late", "--to", session_id, code=1)
    repo.sess("send", "too late", "--filter", "build", code=1)
    assert repo.read("beside") == repo.read("namesake") == ""


def test_a_suspended_agents_shell_is_never_typed_into(claude, repo, sandbox):
    claude.prepare(repo)
    shell = sandbox.tmux.open(cwd=repo.path, env=claude.env)
    shell.run("claude")
    (session,) = wait_for(live_sessions, "the session register")
    shell.wait_for("❯\xa0")
    repo.sess("send", "under a shell", "--to", session.id)
    claude.server.wait_for("under a shell")

    os.kill(session.live.pid, signal.SIGSTOP)
    shell.wait_for("Stopped")
    assert "no route" in repo.sess("send", "touch typed", "--to", session.id, code=1).out
    assert "touch typed" not in shell.screen()
    os.kill(session.live.pid, signal.SIGKILL)


def test_an_answer_to_a_question_that_gave_way_to_a_permission_prompt_sends_no_key(claude, repo):
    claude.allow = []
    pane = claude.start(repo)
    pane.until_prompt("go", ask(question("Go on?", "Yes", "No")), bash("touch made"), showing="2. No")
    (shown,) = repo.sess("needs", "--json").json
    repo.sess("answer", pane.session_id, "--option", "Yes")
    pane.wait_for("Do you want to proceed?")
    for key in ([], ["--key", shown["enrich_key"]]):
        assert (
            "No key was sent" in repo.sess("answer", pane.session_id, "--text", "no, stop", *key, code=1).err
        )
    assert "no, stop" not in pane.screen()
    assert not (repo / "made").exists()


POINTS = ["first look", "look before the paste", "paste", "look before Enter", "Enter"]


@pytest.mark.parametrize("point", POINTS)
def test_text_never_approves_a_permission_prompt_that_opens_during_a_send(claude, repo, monkeypatch, point):
    """The prompt opens just ahead of `point`: drawn in full on even rounds, and racing on odd ones."""
    claude.allow = []
    pane = claude.start(repo)
    (session,) = live_sessions()
    for round_number in range(6):
        hold = Hold()
        claude.on(f"round {round_number}", [hold, bash("touch approved")])
        pane.submit(f"round {round_number}")
        hold.wait_until_reached()
        pane.wait_for("esc to interrupt")

        def open_prompt(hold=hold, drawn=round_number % 2 == 0):
            hold.release()
            if drawn:
                pane.wait_for("Do you want to proceed?")

        with monkeypatch.context() as patch:
            calls = _interpose(patch, point, open_prompt)
            delivery = send_message(session, "no, stop", Settings())
        assert point in calls
        if round_number % 2 == 0 and point != "Enter":
            assert not delivery.ok
            assert "Enter" not in calls
        pane.wait_for("Do you want to proceed?")
        _back_to_rest(pane)
        assert not (repo / "approved").exists()


def _interpose(patch, point, action):
    """Run `action` ahead of one of a send's calls to tmux. Returns the calls, named as they are made."""
    calls = []

    def wrap(name, label):
        real = getattr(tmux, name)

        def wrapped(*arguments):
            calls.append(label())
            if calls[-1] == point:
                action()
            return real(*arguments)

        patch.setattr(tmux, name, wrapped)

    wrap("capture", lambda: POINTS[3] if "paste" in calls else POINTS[min(len(calls), 1)])
    wrap("paste", lambda: "paste")
    wrap("press", lambda: "Enter")
    return calls


def _back_to_rest(pane):
    def at_rest():
        screen = pane.screen()
        if "❯\xa0no, stop" in screen:
            pane.press("C-u")
        elif "Do you want to proceed?" in screen and "Send or clear" not in screen:
            pane.press("Escape")
            wait_for(lambda: "Do you want to proceed?" not in pane.screen(), "the prompt close")
        return pane.status == "idle" and "❯\xa0\n" in screen and "esc to" not in screen

    wait_for(at_rest, "an empty input box", explain=pane.screen)
