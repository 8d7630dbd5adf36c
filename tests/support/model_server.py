"""A scripted model on loopback. Each client's rig adds the wire format.

    server.on("fix the bug", call("Read", file_path="a.py"), "It is fixed.")

The newest prompt that holds a scripted phrase chooses the replies, and the number of model turns since
then chooses among them. A reply is a string, a step, a list of those, or a function of the request.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.waiting import wait_for

UNSCRIPTED = "Noted."


class Say(NamedTuple):
    text: str


class Think(NamedTuple):
    text: str


class Call(NamedTuple):
    name: str
    input: dict


def call(name, /, **arguments):
    return Call(name, arguments)


class Hold:
    """Keeps the reply from going further until the test calls `release`."""

    def __init__(self):
        self._reached, self._released = threading.Event(), threading.Event()

    def block(self):
        self._reached.set()
        self._released.wait(timeout=300)

    def wait_until_reached(self):
        wait_for(self._reached.is_set, "the model reach its hold")

    def release(self):
        self._released.set()


class Fail:
    """An HTTP error, `times` times over. After that the rest of the reply is served."""

    def __init__(self, status, kind="api_error", message="Scripted failure", times=float("inf")):
        self.status, self.kind, self.message, self.times = status, kind, message, times


class Message(NamedTuple):
    """One entry of a conversation, whatever the wire format."""

    by_model: bool
    texts: list


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict


class Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        request = Request(self.path, dict(self.headers), body)
        self.server.requests.append(request)
        try:
            self.server.respond(request, self)
        except ConnectionError:
            return  # The client hangs up when it is interrupted.

    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET

    def send_json(self, value, status=200, headers=None):
        data = json.dumps(value).encode()
        self._begin(
            status, {"content-type": "application/json", "content-length": len(data), **(headers or {})}
        )
        self.wfile.write(data)

    def begin_stream(self):
        self._begin(200, {"content-type": "text/event-stream"})

    def send_event(self, value, name=None):
        self.wfile.write(((f"event: {name}\n" if name else "") + f"data: {json.dumps(value)}\n\n").encode())
        self.wfile.flush()

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        """Requests are recorded, not logged."""


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self._script = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def respond(self, request, exchange):
        raise NotImplementedError

    def tool_results(self, request):
        raise NotImplementedError

    def results(self):
        """What the model was told by its tools in the newest request that holds a tool result."""
        return next(filter(None, map(self.tool_results, reversed(self.requests))), [])

    def on(self, phrase, *replies):
        self._script[phrase] = replies

    def steps_for(self, messages, request):
        """The steps of the next reply. If it is to fail, that is its only step."""
        reply = self._scripted_reply(messages)
        reply = reply(request) if callable(reply) else reply
        steps = [Say(step) if isinstance(step, str) else step for step in _as_list(reply)]
        for step in steps:
            if isinstance(step, Fail) and step.times > 0:
                step.times -= 1
                return [step]
        return [step for step in steps if not isinstance(step, Fail)] or [Say(UNSCRIPTED)]

    def _scripted_reply(self, messages):
        turns = 0
        for message in reversed(messages):
            if message.by_model:
                turns += 1
                continue
            for text in reversed(message.texts):
                if phrases := [phrase for phrase in list(self._script) if phrase in text]:
                    replies = self._script[max(phrases, key=len)]
                    return replies[turns] if turns < len(replies) else UNSCRIPTED
        return UNSCRIPTED

    def received(self, text):
        """The requests that hold `text` anywhere."""
        quoted = json.dumps(text)[1:-1]
        return [request for request in list(self.requests) if quoted in json.dumps(request.body)]

    def wait_for(self, text, explain=None):
        return wait_for(lambda: self.received(text), f"{text!r} reach the model", explain=explain)[0]

    def close(self):
        self.shutdown()
        self.server_close()


def _as_list(reply):
    return reply if isinstance(reply, list) else [reply]
