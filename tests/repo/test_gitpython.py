import sys

SCRIPT = """
import sys
from pathlib import Path
from sess.repo.git import Git
print(Git(Path.cwd()).out("branch", "--show-current"), "configparser" in sys.modules)
import git
print(git.Repo().active_branch, git.exc.GitError.__name__, Git(Path.cwd()).run("nonsense").ok)
"""


def test_git_runs_without_the_object_layer_which_can_still_be_imported(repo, sandbox):
    done = sandbox.run(sys.executable, "-c", SCRIPT, cwd=repo.path)
    assert (done.out, done.err) == ("main False\nmain GitError False\n", "")
