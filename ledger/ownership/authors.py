"""Which session made a commit. git knows only the person."""

from collections.abc import Sequence

from sess.agents.client import Session
from sess.agents.digest import Commit
from sess.base.state import Store
from sess.ledger.model import Subject, session_document
from sess.ledger.ownership.traces import digest_of_other
from sess.ledger.workspace import Workspace
from sess.repo.recency import Authored, authored

_COMMITS_KEPT = 200


def record_commit(store: Store, subject: Subject, commit: Authored) -> None:
    """Remember a commit that `sess` made for a session, since its transcript will not show it."""
    with store.editing(subject.document("commits")) as data:
        data["made"] = [*data.get("made", ()), commit._asdict()][-_COMMITS_KEPT:]


def _commits_of(store: Store, session: Session) -> list[Commit]:
    recorded = store.load(session_document(session.agent, session.id, "commits")).get("made", ())
    return [
        *digest_of_other(session).commits,
        *(Commit(each["id"], each["subject"], each["at"], each["at"]) for each in recorded),
    ]


def _is_same(commit: Authored, made: Commit) -> bool:
    if made.sha and commit.id.startswith(made.sha):
        return True
    return made.started - 1 <= commit.at <= made.ended and made.subject in ("", commit.subject)


def commit_authors(
    workspace: Workspace, subject: Subject, live: Sequence[Session], commits: Sequence[str]
) -> dict[str, Session]:
    """Those of `commits` that another live session made."""
    others = [session for session in live if session.key != (subject.agent, subject.id)]
    made = [(each, session) for session in others for each in _commits_of(workspace.store, session)]
    if not made or not commits:
        return {}
    return {
        commit.id: session
        for commit in authored(workspace.git, commits)
        for each, session in made
        if _is_same(commit, each)
    }
