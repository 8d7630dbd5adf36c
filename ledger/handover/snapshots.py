"""Whole summaries in the state folder: snapshots in case of a crash, and what a region had no room for."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.state import Document, Store, file_key, from_stored, to_stored
from sess.base.text import one_line, timestamp
from sess.ledger.files.header import Header, Kind, header_from
from sess.ledger.model import session_document
from sess.ledger.situation import Situation
from sess.ledger.summary import Summary


class Snapshot(NamedTuple):
    header: Header
    summary: Summary
    written: float


def header_for(kind: Kind, situation: Situation, summary: Summary) -> Header:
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


def snapshot_name(folder: str, header: Header) -> str:
    return f"{folder}/{file_key(f'{header.agent}-{header.session}')}"


def as_stored(header: Header, summary: Summary) -> Document:
    return {"header": header.keys(), "summary": to_stored(summary), "written": time.time()}


def read_snapshots(store: Store, folder: str) -> Iterator[tuple[Snapshot, Document]]:
    """Yield each snapshot in a folder of the state, with its stored form. A damaged one is a warning."""
    for name in store.documents_in(folder):
        try:
            data = store.load(name)
            if data:
                header, summary = header_from(data["header"], name), from_stored(data["summary"], Summary)
                yield Snapshot(header, summary, float(data["written"])), data
        except SessError as error:
            warn(str(error))
        except (KeyError, TypeError, ValueError, AttributeError):
            warn(f"A snapshot is damaged and was not used: {store.home / name}.json")


def _folder(root: Path) -> str:
    return f"worktrees/{file_key(str(root))}/snapshots"


def save_snapshot(situation: Situation, summary: Summary) -> None:
    """Keep the session's latest state, in case it ends without a handover or a close."""
    workspace, header = situation.workspace, header_for("snapshot", situation, summary)
    workspace.store.save(snapshot_name(_folder(workspace.root), header), as_stored(header, summary))


def load_snapshots(store: Store, root: Path) -> list[Snapshot]:
    return [snapshot for snapshot, _ in read_snapshots(store, _folder(root))]


def keep_whole(store: Store, header: Header, summary: Summary, stamp: str) -> None:
    """Keep the summary behind the region with this stamp, so that a taker on this machine gets all of it."""
    name = session_document(header.agent, header.session, "handover")
    store.save(name, {"stamp": stamp, "summary": to_stored(summary)})


def recall_whole(store: Store, header: Header, stamp: str) -> Summary | None:
    """Return the summary behind a region, unless it was written elsewhere or has been edited since."""
    data = store.load(session_document(header.agent, header.session, "handover"))
    if data.get("stamp") != stamp:
        return None
    return from_stored(data["summary"], Summary)
