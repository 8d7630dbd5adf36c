"""Whole summaries in the private state: crash snapshots, and what a file had no room for."""

import time
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.state import Store, file_key, to_stored
from sess.base.text import one_line
from sess.ledger.files.header import Header, Kind, header_from, timestamp
from sess.ledger.model import session_document
from sess.ledger.situation import Situation
from sess.ledger.state.summary import Summary, summary_from_stored


class Snapshot(NamedTuple):
    header: Header
    summary: Summary
    written: float


def header_for(kind: Kind, situation: Situation, summary: Summary) -> Header:
    subject, checkout, pr = situation.subject, situation.checkout, situation.pr.pr
    return Header(
        kind=kind,
        session=subject.id,
        agent=subject.agent,
        updated=timestamp(),
        branch=checkout.branch and one_line(checkout.branch),
        head=checkout.head,
        cards=summary.cards[:20],
        pr=one_line(pr.url, 300) if pr else None,
        label=one_line(summary.label, 80) or "work",
    )


def _folder(root: Path) -> str:
    return f"worktrees/{file_key(str(root))}/snapshots"


def _names(store: Store, root: Path) -> list[str]:
    stems = {path.stem for folder in store.locations(_folder(root)) for path in folder.glob("*.json")}
    return [f"{_folder(root)}/{stem}" for stem in sorted(stems)]


def save_snapshot(situation: Situation, summary: Summary) -> None:
    """Keep the session's latest state, in case it ends without a handover or a close."""
    store, root, subject = situation.workspace.store, situation.workspace.root, situation.subject
    header = header_for("snapshot", situation, summary)
    data = {"header": header.keys(), "summary": to_stored(summary), "written": time.time()}
    store.save(f"{_folder(root)}/{file_key(f'{subject.agent}-{subject.id}')}", data)


def load_snapshots(store: Store, root: Path) -> list[Snapshot]:
    snapshots = []
    for name in _names(store, root):
        try:
            if data := store.load(name):
                header = header_from(data["header"], name)
                snapshots.append(
                    Snapshot(header, summary_from_stored(data["summary"]), float(data["written"]))
                )
        except SessError as error:
            warn(str(error))
        except (KeyError, TypeError, ValueError, AttributeError):
            warn(f"A snapshot is damaged and was not used: {store.home / name}.json")
    return snapshots


def keep_whole(situation: Situation, summary: Summary, stamp: str) -> None:
    """A region is cut to size. A taker on this machine still inherits all of it."""
    data = {"stamp": stamp, "summary": to_stored(summary)}
    situation.workspace.store.save(situation.subject.document("handover"), data)


def recall_whole(store: Store, header: Header, stamp: str) -> Summary | None:
    data = store.load(session_document(header.agent, header.session, "handover"))
    return summary_from_stored(data["summary"]) if data.get("stamp") == stamp else None
