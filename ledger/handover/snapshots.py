"""Whole summaries in the state folder.

A snapshot is kept in case of a crash, and belongs to a worktree. An offer is work that no file holds: the
deferred items that outlived a done-close, or a handover that had to stay private. It belongs to the
repository, since its worktree may be pruned.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.state import Store, file_key, from_stored, to_stored
from sess.base.text import one_line, scrub, slug, timestamp
from sess.ledger.files.header import Header, header_from
from sess.ledger.gather import Situation
from sess.ledger.model import OpenItem, Subject, session_document
from sess.ledger.state.session_flags import load_marks
from sess.ledger.summary import Summary
from sess.ledger.workspace import Workspace


class Snapshot(NamedTuple):
    header: Header
    summary: Summary
    written: float


def header_for(kind: str, situation: Situation, summary: Summary) -> Header:
    """Return the header of a file or snapshot that is written now."""
    subject, checkout, pr = situation.subject, situation.checkout, situation.pr.pr
    return Header(
        kind=kind,
        session=subject.id,
        agent=subject.agent,
        updated=timestamp(time.time()),
        branch=one_line(checkout.branch) if checkout.branch else None,
        head=checkout.head,
        cards=summary.cards,
        pr=one_line(pr.url, 300) if pr else None,
        label=one_line(summary.label, 80) or "work",
    )


def _folder(workspace: Workspace, kind: str) -> str:
    if kind == "snapshot":
        return f"worktrees/{file_key(str(workspace.root))}/snapshots"
    return f"repositories/{file_key(str(workspace.common_dir))}/offers"


def _name(workspace: Workspace, header: Header) -> str:
    name = f"{_folder(workspace, header.kind)}/{file_key(f'{header.agent}-{header.session}')}"
    return name if header.kind == "snapshot" else f"{name}-{header.kind}"


def save_summary(workspace: Workspace, header: Header, summary: Summary) -> None:
    """Save a snapshot or an offer, in place of the session's earlier one of the same kind."""
    data = {"header": header.keys(), "summary": to_stored(summary), "written": time.time()}
    workspace.store.save(_name(workspace, header), data)


def keep_deferred(workspace: Workspace, subject: Subject, items: Sequence[OpenItem]) -> None:
    """Go on offering the deferred items of a session that was closed. No items withdraws the offer."""
    header = Header("deferred", subject.id, subject.agent, timestamp(time.time()))
    if items:
        label = slug(scrub(items[0].text), 28) or "deferred"
        topic = "; ".join(item.text for item in items)
        action = f"Take up the deferred item when it is due: {items[0].text}"
        summary = Summary(label, topic, open_items=tuple(items), next_action=action)
        save_summary(workspace, header._replace(label=label), summary)
    elif workspace.store.load(_name(workspace, header)):
        workspace.store.save(_name(workspace, header), {})


def entrust_offer(workspace: Workspace, header: Header, keeper: Subject) -> None:
    """Say who has an offer's work now. It stays on offer until they leave it elsewhere or finish it."""
    with workspace.store.editing(_name(workspace, header)) as data:
        if data:
            data["keeper"] = [keeper.agent, keeper.id, time.time()]


def load_summaries(workspace: Workspace, kind: Literal["snapshot", "offer"]) -> Iterator[Snapshot]:
    """Yield the worktree's snapshots or the repository's offers, without those whose work has moved on."""
    store = workspace.store
    for name in store.documents_in(_folder(workspace, kind)):
        try:
            data = store.load(name)
            if "keeper" in data:
                agent, session_id, since = data["keeper"]
                if load_marks(store, agent, session_id).last("closed", "parked", "handed_over") > since:
                    continue
            if data:
                header = header_from(data["header"], name)
                yield Snapshot(header, from_stored(data["summary"], Summary), data["written"])
        except SessError as error:
            warn(str(error))


def keep_whole(store: Store, header: Header, summary: Summary, stamp: str) -> None:
    """Keep the summary behind the region with this stamp, so that a taker on this machine gets all of it."""
    name = session_document(header.agent, header.session, "handover")
    store.save(name, {"stamp": stamp, "summary": to_stored(summary)})


def recall_whole(store: Store, header: Header) -> tuple[str, Summary]:
    """Return the stamp and the summary of the region that a session last wrote on this machine, if any."""
    data = store.load(session_document(header.agent, header.session, "handover"))
    return data.get("stamp", ""), from_stored(data.get("summary", {}), Summary)
