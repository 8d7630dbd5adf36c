"""Work that `sess resume` offers from the state folder, because no file in the repository holds it.

There are two kinds: the deferred items that outlived a done-close, and a handover that had to stay private.
An offer belongs to the repository, since the worktree that it came from may be pruned.
"""

import time
from collections.abc import Iterator, Sequence

from sess.base.state import file_key
from sess.base.text import scrub, slug, timestamp
from sess.ledger.files.header import Header
from sess.ledger.handover.snapshots import Snapshot, as_stored, read_snapshots, snapshot_name
from sess.ledger.model import OpenItem, Subject
from sess.ledger.state.session_flags import load_marks
from sess.ledger.summary import Summary
from sess.ledger.workspace import Workspace


def _folder(workspace: Workspace) -> str:
    return f"repositories/{file_key(str(workspace.common_dir))}/offers"


def _name(workspace: Workspace, header: Header) -> str:
    return f"{snapshot_name(_folder(workspace), header)}-{header.kind}"


def save_offer(workspace: Workspace, header: Header, summary: Summary) -> None:
    """Offer `summary`, in place of the session's earlier offer of the same kind."""
    workspace.store.save(_name(workspace, header), as_stored(header, summary))


def keep_deferred(workspace: Workspace, subject: Subject, items: Sequence[OpenItem]) -> None:
    """Go on offering the deferred items of a session that was closed. No items withdraws the offer."""
    header = Header("deferred", subject.id, subject.agent, timestamp(time.time()))
    if not items:
        if workspace.store.load(_name(workspace, header)):
            workspace.store.save(_name(workspace, header), {})
        return
    label = slug(scrub(items[0].text), 28) or "deferred"
    summary = Summary(
        label=label,
        topic="; ".join(item.text for item in items),
        open_items=tuple(items),
        next_action=f"Take up the deferred item when it is due: {items[0].text}",
    )
    save_offer(workspace, header._replace(label=label), summary)


def record_taker(workspace: Workspace, header: Header, taker: Subject) -> None:
    """Note who took an offer. It stays on offer until they leave the work somewhere else or finish it."""
    with workspace.store.editing(_name(workspace, header)) as data:
        if data:
            data["taken"] = {"agent": taker.agent, "session": taker.id, "at": time.time()}


def open_offers(workspace: Workspace) -> Iterator[Snapshot]:
    store = workspace.store
    for offer, data in read_snapshots(store, _folder(workspace)):
        taken = data.get("taken")
        if taken:
            marks = load_marks(store, taken["agent"], taken["session"])
            if marks.last("closed", "parked", "handed_over") > taken["at"]:
                continue
        if offer.header.kind == "handover":
            marks = load_marks(store, offer.header.agent, offer.header.session)
            if marks.last("closed", "parked") > offer.written:
                continue
        yield offer
