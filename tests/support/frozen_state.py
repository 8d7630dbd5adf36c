"""Moving a state folder from one worktree to another, to freeze it or to open it again."""

import json
import os
import re
import zlib

from sess.base.state import file_key
from tests.support.sandbox import PROJECT

V1 = PROJECT / "tests/fixtures/formats/v1"
RECORDED_IN = "/home/dev/app"
SESSION = "7a1c9e52-3b6d-4f08-8c21-5d9e0b4a6f37"
KEY = "0123456789ab"  # Of the suggestion.
ACCOUNT = ("github.com", "https://api.github.com/graphql", "a-dummy-token")
LONG_ITEMS = [f"Check the limit of region {number}: {'slowly and ' * 16}twice" for number in range(50)]
INSTALLED = {
    "claude-settings.json": ".claude/settings.json",
    "gemini-settings.json": ".gemini/settings.json",
    "skill.md": ".claude/skills/sess-status/SKILL.md",
}
DIRTY = ("upload.py", "retry(wait=True)\n")


def copy_state(source, target, old_root, new_root):
    def moved(text):
        for inside in ("", "/.git"):
            text = text.replace(file_key(old_root + inside), file_key(new_root + inside))
        return text.replace(os.path.dirname(old_root), os.path.dirname(new_root))  # The home folder.

    for path in source.rglob("*.json*"):
        text = moved(path.read_text())
        if path.suffix == ".json" and "checksum" in (envelope := json.loads(text)):
            text = json.dumps({**envelope, "checksum": zlib.crc32(json.dumps(envelope["data"]).encode())})
        copy = target / moved(str(path.relative_to(source)))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)


def thaw(sandbox, scene, branch):
    """The repository and the state folder as the scene left them."""
    repo = sandbox.repo(empty=True)
    repo.git("fast-import", stdin=(scene / "history.fast-export").read_bytes())
    repo.git("switch", "-qf", branch)
    copy_state(scene / "state", sandbox.state, RECORDED_IN, str(repo.path))
    return repo


def made_newer(path):
    path.write_text(re.sub(r'(?m)^(\{"format": ?)1,', r"\g<1>2,", path.read_text()))
    return path.read_bytes()
