"""SESSION-STATE.example/ is real output. Run this test with UPDATE_EXAMPLE=1 to write it again."""

import os
import re

from tests.support.claude_log import ClaudeLog
from tests.support.sandbox import PROJECT

EXAMPLE = PROJECT / "SESSION-STATE.example"
UPDATE = bool(os.environ.get("UPDATE_EXAMPLE"))
UPLOAD = "def send(path):\n    return post(path)\n"


def half_finished_session(sandbox):
    repo = sandbox.repo(files={"upload.py": UPLOAD})
    repo.git("switch", "-q", "-c", "retry-uploads")
    log = ClaudeLog(repo, "3f9c2a71-5d0e-4b8a-9c36-7e1f0a4d2b58").go_live()
    log.prompt("Retry failed uploads. Never touch the migrations.")
    log.ask("Where should the retry live?", ["In the client", "In the queue"], "In the client")
    log.todos([("Retry three times", "done"), ("Test giving up", "in-progress"), ("Add jitter", "pending")])
    log.edit("upload.py", "post(path)", "retry(post, path, times=3)")
    log.write("tests/test_upload.py", "def test_gives_up():\n    assert attempts() == 3\n")
    log.bash("pytest tests/test_upload.py", "1 failed", code=1)
    log.sess("note", "deferred", "Raise the proxy's timeout", "--owner", "platform")
    log.sess("note", "watch-out", "The staging bucket is shared with the nightly job")
    log.interrupt()
    return log


def as_published(log, path):
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "2026-03-02T16:40:00Z", path.read_text())
    text = text.replace(log.path.parent.name, "-home-dev-app")
    return text.replace(str(log.sandbox.home), "/home/dev")


def test_the_example_is_what_sess_writes_and_passes_lint(sandbox):
    log = half_finished_session(sandbox)
    log.repo.sess("handover")
    log.repo.sess("close", "--park", "--yes")
    log.repo.sess("lint", "--strict")
    paths = [log.repo / "HANDOVER.md", *(log.repo / "SESSION-STATE").iterdir()]
    written = {path.name: as_published(log, path) for path in paths}
    if UPDATE:
        for path in EXAMPLE.glob("*.md"):
            path.unlink()
        for name, text in written.items():
            (EXAMPLE / name).write_text(text)
    assert {path.name: path.read_text() for path in EXAMPLE.glob("*.md")} == written
