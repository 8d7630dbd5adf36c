"""Where `send`, `answer` and `jump` go, and where they refuse to."""

import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from sess.agents.clients import live_sessions
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.fleet import tmux
from sess.fleet.sending import send_message
from sess.fleet.state import read_states
from tests.support.claude_log import ClaudeLog
from tests.support.model_server import ModelServer
from tests.support.sandbox import SESS
from tests.support.waiting import wait_for


class Broker(ModelServer):
    def __init__(self):
        super().__init__()
        self.peers, self.verdict = [], {"ok": True}
        self.env = {"CLAUDE_PEERS_PORT": self.server_port}

    def respond(self, request, exchange):
        exchange.send_json(self.peers if request.path == "/list-peers" else self.verdict)

    def register(self, log, summary=""):
        self.peers.append({"id": f"peer-{log.name}", "pid": log.process.pid, "summary": summary})

    def messages(self):
        sent = (request.body for request in self.requests if request.path == "/send-message")
        return [(body["to_id"], body["text"]) for body in sent]


@pytest.fixture
def broker():
    server = Broker()
    yield server
    server.close()


def idle(repo, name):
    return ClaudeLog(repo, name=name).prompt("Build the cart").reply("Done.").go_live()


def in_process(log, pid, **fields):
    log.process = SimpleNamespace(pid=pid)
    return log.prompt("Build the cart").reply("Done.").go_live(**fields)


def route(repo, **options):
    (need,) = repo.sess("needs", "--json", "--idle-min", "0", **options).json
    return need["route_hint"], need["session"]["tmux_session"]


def test_a_peers_summary_is_a_wait_and_the_broker_carries_its_answer(repo, broker):
    broker.register(idle(repo, "api"), "WAITING: which region?")
    (need,) = repo.sess("needs", "--json", env=broker.env).json
    assert (need["kind"], need["context"]["text"]) == ("WAIT", "which region?")
    assert (need["route_hint"], need["session"]["peer_id"]) == ("broker", "peer-api")
    repo.sess("answer", "api", "--text", "eu-west", "--key", need["enrich_key"], "--json", env=broker.env)
    assert broker.messages() == [("peer-api", "eu-west")]


def test_a_refusal_that_comes_with_status_200_is_a_failure(repo, broker):
    broker.register(idle(repo, "api"))
    broker.verdict = {"ok": False, "error": "Peer not found"}
    assert "Peer not found" in repo.sess("send", "hello", "--to", "api", env=broker.env, code=1).out


def test_a_closed_pipe_keeps_no_session_from_its_message(repo, broker):
    for name in ("api", "web"):
        broker.register(idle(repo, name))
    reading, writing = os.pipe()
    os.close(reading)
    options = {"env": broker.env | {"PYTHONUNBUFFERED": "1"}, "stdout": writing}
    child = repo.sandbox.spawn(SESS, "send", "hello", "--to", "api", "--to", "web", **options)
    os.close(writing)
    assert child.wait() == 141
    assert broker.messages() == [("peer-api", "hello"), ("peer-web", "hello")]


@pytest.mark.parametrize(
    ("command", "ending"),
    [("send hello --to api --to web", "Nothing was sent to web."), ("answer api --text eu", "send again.")],
)
def test_ctrl_c_says_which_session_may_have_the_message(repo, broker, command, ending):
    for name in ("api", "web"):
        broker.register(idle(repo, name), "WAITING: which region?")
    respond = broker.respond

    def interrupt_a_send(request, exchange):
        if request.path == "/send-message":
            child.send_signal(signal.SIGINT)
        else:
            respond(request, exchange)

    broker.respond = interrupt_a_send
    child = repo.sandbox.spawn(
        *(SESS, *command.split()),
        env=broker.env,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    said = child.communicate()[1].decode().strip()
    assert child.returncode == 130
    assert said.startswith("Interrupted. api may have got it") and said.endswith(ending)


def test_the_broker_answers_no_picker_and_obeys_the_transport(repo, broker):
    log = idle(repo, "api")
    broker.register(log)
    repo.sess("send", "hello", "--to", "api", env=broker.env | {"SESS_TRANSPORT": "tmux"}, code=1)
    log.prompt("Ask").ask("Which?", ["A", "B"]).go_live("waiting", "input needed")
    assert "by hand" in repo.sess("answer", "api", "--option", "A", env=broker.env, code=1).err
    repo.sess("send", "A", "--to", "api", env=broker.env, code=1)
    assert broker.messages() == []


@pytest.mark.parametrize("peers", [{"not": "a list"}, [None, {"id": 3}, {"id": "x", "pid": -1}]])
def test_a_stranger_on_the_brokers_port_is_no_route(repo, broker, peers):
    idle(repo, "api")
    broker.peers = peers
    os.environ["CLAUDE_PEERS_PORT"] = str(broker.server_port)
    assert [state.peer for state in read_states(Settings())] == [None]
    assert broker.requests


def test_each_delivery_is_reported_and_a_whole_name_means_only_itself(repo, broker):
    for name in ("build", "build-2"):
        broker.register(idle(repo, name))
    sender = idle(repo, "build-3")
    repo.sess("send", "one", "--filter", "build", env=broker.env)
    assert broker.messages() == [("peer-build", "one")]

    result = repo.sess("send", "two", "--filter", "build-*", "--json", env=broker.env, code=1).json
    assert {row["session"]["name"]: row["ok"] for row in result["deliveries"]} == {
        "build-2": True,
        "build-3": False,
    }
    repo.sess("send", "three", "--filter", "build-*", env=broker.env | sender.env)
    repo.sess("send", "--filter", "^b.*-2$", "--", "-n hello", env=broker.env)
    assert broker.messages()[-2:] == [("peer-build-2", "three"), ("peer-build-2", "-n hello")]


def test_the_session_flag_names_the_sender_and_never_a_recipient(repo, broker):
    for name in ("api", "api-2"):
        broker.register(idle(repo, name))
    repo.sess("send", "one", "--session", "api", env=broker.env, code=2)
    repo.sess("send", "two", "--to", "api-2", "--session", "api", env=broker.env)
    repo.sess("send", "three", "--filter", "api*", "--session", "api", env=broker.env)
    assert broker.messages() == [("peer-api-2", "two"), ("peer-api-2", "three")]


def test_nothing_is_sent_until_every_name_is_clear(repo, broker):
    broker.register(idle(repo, "api"))
    idle(repo, "twin")
    idle(repo, "twin")
    repo.sess("send", "hello", "--to", "api", "--to", "nobody", env=broker.env, code=1)
    assert (
        "by its id" in repo.sess("send", "hello", "--to", "api", "--to", "twin", env=broker.env, code=3).err
    )
    assert broker.messages() == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["send", "hello"],
        ["send", "hello", "--to", "api", "--filter", "a"],
        ["send", " \x1b ", "--to", "api"],
        ["send", "x" * 70_000, "--to", "api"],
        ["answer", "api"],
        ["answer", "api", "--approve"],
        ["answer", "api", "--approve", "--deny", "--key", "k"],
        ["suggest", "9f2c1a7e5b3d8046", " "],
        ["suggest", "api", "Postgres"],
        ["needs", "--watch", "--json"],
    ],
    ids=lambda arguments: " ".join(arguments)[:40],
)
def test_wrong_usage(repo, arguments):
    idle(repo, "api")
    repo.sess(*arguments, code=2)


def test_a_pane_is_found_by_ancestry_on_whichever_server_runs_it(repo, sandbox):
    decoy, socket = sandbox.tmux.open(name="decoy"), sandbox.root / "tmp" / "other,socket"
    started = ("new-session", "-dP", "-F", "#{pane_id} #{pane_pid}", "-s", "elsewhere", "sleep", "3600")
    try:
        pane_id, pid = sandbox.tmux("-S", socket, *started).split()
        assert pane_id == decoy.id
        in_process(ClaudeLog(repo, name="api"), int(pid))
        wait_for(lambda: route(repo) == ("tmux", "elsewhere"), "the pane on the other server")
    finally:
        sandbox.tmux("-S", socket, "kill-server")


def test_a_recorded_pane_that_is_someone_elses_is_no_route(repo, sandbox):
    shell = sandbox.tmux.open(name="work")
    address = {
        "TMUX": sandbox.tmux("display", "-p", "#{socket_path},#{pid},0").strip(),
        "TMUX_PANE": shell.id,
    }
    stray = sandbox.spawn("sleep", "3600", env=address)
    in_process(ClaudeLog(repo, name="api"), stray.pid, tmux=f"work:@0.{shell.id}")
    assert route(repo) == ("none", None)
    assert "by hand" in repo.sess("send", "touch typed", "--to", "api", code=1).out
    repo.sess("jump", "api", code=1)
    assert "typed" not in shell.screen()


def test_a_screen_that_is_not_understood_gets_no_key(repo, sandbox, monkeypatch):
    monkeypatch.setattr("sess.fleet.sending.TIMEOUT_SECONDS", 0)
    pane = sandbox.tmux.open("cat")
    in_process(ClaudeLog(repo), pane.pid)
    delivery = send_message(live_sessions()[0], "hello", Settings())
    assert (delivery.ok, delivery.route) == (False, "tmux")
    assert pane.screen().strip() == ""


def test_a_pane_that_has_just_closed_hides_no_other_and_keeps_no_text(sandbox):
    closed, _ = sandbox.tmux.open("cat"), sandbox.tmux.open("cat")
    gone, kept = tmux.list_panes(sandbox.tmux("display", "-p", "#{socket_path}").strip())
    sandbox.tmux("kill-pane", "-t", closed.id)
    assert list(tmux.capture([gone, kept])) == [kept]
    with pytest.raises(SessError):
        tmux.paste(gone, "private words")
    assert sandbox.tmux("list-buffers") == ""


def test_a_pasted_line_break_is_never_the_enter_key(sandbox):
    pane = sandbox.tmux.open("sh", "-c", "stty raw -echo; echo ready; head -c 3 | od -c; cat")
    pane.wait_for("ready")
    tmux.paste(tmux.list_panes(sandbox.tmux("display", "-p", "#{socket_path}").strip())[0], "a\nb")
    assert "a  \\n   b" in pane.wait_for("0000003")


def test_jump_moves_an_attached_terminal_to_the_pane(repo, sandbox):
    agent, desk = sandbox.tmux.open("sleep", "3600", name="work"), sandbox.tmux.open(name="desk")
    sandbox.tmux("new-window", "-t", "work", "sleep", "3600")
    in_process(ClaudeLog(repo, name="api"), agent.pid)
    assert repo.sess("jump", "api", "--json").json["attach"] == ["tmux", "attach", "-t", agent.id]

    sandbox.tmux.open("env", "-u", "TMUX", "tmux", "attach", "-t", "desk")
    focus = ("list-clients", "-F", "#{pane_id}")
    wait_for(lambda: sandbox.tmux(*focus).strip() == desk.id, "a terminal attach")
    desk.run("sess jump api")
    wait_for(lambda: sandbox.tmux(*focus).strip() == agent.id, "the focus move", explain=desk.screen)
