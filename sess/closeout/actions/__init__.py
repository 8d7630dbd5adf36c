"""What a move does: write files, commit, change refs, publish (a push or a pull request), or stop a job."""

from sess.closeout.actions.commit import Commit
from sess.closeout.actions.files import WriteFiles
from sess.closeout.actions.publish import OpenPullRequest, Push
from sess.closeout.actions.refs import DeleteBranch, Merge, RemoveWorktree
from sess.closeout.actions.stop import StopJob

AnyAction = WriteFiles | Commit | Merge | DeleteBranch | RemoveWorktree | Push | OpenPullRequest | StopJob
