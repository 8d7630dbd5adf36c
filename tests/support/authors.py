"""Sessions that change files, and the question of whose each file is."""

from contextlib import nullcontext

from sess.agents.claude.client import CLIENT
from sess.agents.digest import Digest
from sess.agents.reading import read_digest
from sess.ledger.ownership.classify import own_files
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.workspace import open_workspace
from sess.repo.hunks import apply_hunks, split_lines
from tests.support.claude_log import ClaudeLog
from tests.support.hooks import observing

NOTHING = Inheritance()


class Agent(ClaudeLog):
    """With `hooks` its commands are observed. With `patches` its edits are recorded as Codex's are."""

    def __init__(self, repo, name=None, *, hooks=False, patches=False):
        super().__init__(repo, name=name)
        self.hooks, self.patches = hooks, patches
        self.prompt("Work on the app")

    def result(self, call_id, content="", result=None, **fields):
        if self.patches and result and result.get("structuredPatch"):
            result = {**result, "originalFile": None}
        return super().result(call_id, content, result, **fields)

    def shell(self, command, effect=None, code=0):
        """Run a command. With `effect`, that function runs in its place."""
        call_id = self.call("Bash", permitted=True, command=command)
        hooks = observing(self.sandbox, self.id, self.repo.path, command, call_id=call_id)
        with hooks if self.hooks else nullcontext():
            if effect:
                effect()
            else:
                code = self.sandbox.run("bash", "-c", command, cwd=self.repo.path).code
        return self._shell_result(call_id, "", code)


def subject(log):
    return subject_of(CLIENT.from_transcript(log.path))


def owned(repo, log=None, inheritance=NOTHING):
    """Each dirty file's verdict for a session, or with none for the person."""
    workspace = open_workspace(repo.path)
    who = subject(log) if log else own_subject(workspace)
    digest = read_digest(who.session) if log else Digest()
    files = own_files(workspace, who, digest, workspace.checkout(), CLIENT.live_sessions(), inheritance)
    return {file.path: file for file in files}


def owners(*arguments):
    return {path: "part" if file.hunks else file.owner for path, file in owned(*arguments).items()}


def ticked_text(repo, log, path):
    """What a default close would commit of a file, or None."""
    file = owned(repo, log)[path]
    if file.hunks:
        return "".join(apply_hunks(split_lines(repo.git("show", f"HEAD:{path}") + "\n"), file.hunks))
    return repo.read(path) if file.owner == "mine" else None


def change(repo, path, old, new):
    """The person edits a file."""
    text = repo.read(path)
    assert old in text
    repo.write(path, text.replace(old, new, 1))


def numbered(count=30):
    return "".join(f"line_{number} = {number}\n" for number in range(count))
