"""What git does not record of a commit: which session made it, and which files it took only in part."""

from collections.abc import Collection, Mapping, Sequence

from sess.agents.client import Session
from sess.agents.digest import Commit
from sess.base.state import Store, file_key
from sess.ledger.model import Subject, session_document
from sess.ledger.ownership.evidence import digest_of_other
from sess.ledger.workspace import Workspace
from sess.repo import history


def _partial_commits_document(workspace: Workspace) -> str:
    return f"worktrees/{file_key(str(workspace.root))}/partial-commits"


def record_commit(workspace: Workspace, subject: Subject, commit_id: str, partial: Collection[str]) -> None:
    """Remember a commit that `sess` made for a session, and the files of which it took only some hunks."""
    (commit,) = history.authored(workspace.git, [commit_id])
    with workspace.store.editing(subject.document("commits")) as data:
        data["made"] = [*data.get("made", ()), {"id": commit.id, "at": commit.at, "subject": commit.subject}]
    if partial:
        with workspace.store.editing(_partial_commits_document(workspace)) as data:
            data.setdefault("paths", {})[commit.id] = sorted(partial)


def load_partial_commits(workspace: Workspace) -> Mapping[str, Sequence[str]]:
    """Return the paths that each commit took only in part, by the commit's id."""
    return dict(workspace.store.load(_partial_commits_document(workspace)).get("paths", {}))


def recorded_commits(store: Store, session: Session) -> list[Commit]:
    """Return the commits that `sess` made for a session."""
    recorded = store.load(session_document(session.agent, session.id, "commits")).get("made", ())
    return [Commit(made["id"], made["subject"], made["at"], made["at"]) for made in recorded]


def is_same_commit(commit: history.Commit, made: Commit) -> bool:
    """After a rebase, or where git printed no id, a commit is known by its time and its subject."""
    if made.sha and commit.id.startswith(made.sha):
        return True
    return made.started - 1 <= commit.at <= made.ended and made.subject in ("", commit.subject)


def commit_authors(
    workspace: Workspace, subject: Subject, live: Sequence[Session], commits: Sequence[str]
) -> dict[str, Session]:
    """Return those of `commits` that another live session made, each with that session."""
    others = [session for session in live if session.key != (subject.agent, subject.id)]
    if not others or not commits:
        return {}
    details = history.authored(workspace.git, commits)
    authors = {}
    for session in others:
        made_by_it = [*digest_of_other(session).commits, *recorded_commits(workspace.store, session)]
        for commit in details:
            if any(is_same_commit(commit, made) for made in made_by_it):
                authors[commit.id] = session
    return authors
