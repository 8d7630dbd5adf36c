"""What a move does. Actions are of five kinds: files, commit, refs, push and stop."""

from sess.closeout.actions.commit import Commit
from sess.closeout.actions.files import WriteFiles
from sess.closeout.actions.push import Push
from sess.closeout.actions.refs import DeleteBranch, Merge, RemoveWorktree
from sess.closeout.actions.stop import StopJob

AnyAction = WriteFiles | Commit | Merge | DeleteBranch | RemoveWorktree | Push | StopJob
