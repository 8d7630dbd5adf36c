"""Writing a session's region of HANDOVER.md, and drafting its removal."""

from collections.abc import Sequence
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, inside, locked, read_text, write_atomic
from sess.base.notices import warn
from sess.ledger.files import regions
from sess.ledger.files.backups import keep_if_uncommitted
from sess.ledger.files.edits import Edit
from sess.ledger.files.header import Header, header_from
from sess.ledger.files.regions import Region
from sess.ledger.handover.layout import CHARACTER_LIMIT, handover_body
from sess.ledger.handover.offers import save_offer
from sess.ledger.handover.privacy import for_commit, hide_ledgers
from sess.ledger.handover.snapshots import header_for, keep_whole, recall_whole
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import set_mark
from sess.ledger.summary import Summary
from sess.ledger.workspace import HANDOVER_FILE, Workspace
from sess.repo.git import literal


def _region_body(header: Header, summary: Summary) -> str:
    """Return a body that leaves room within the limit for the frontmatter and the markers."""
    wrapping = regions.with_region(None, header, "", ())
    return handover_body(header, summary, CHARACTER_LIMIT - len(wrapping))


def render_handover(header: Header, summary: Summary) -> str:
    """Return HANDOVER.md as it would be with only this session's region in it."""
    return regions.with_region(None, header, _region_body(header, summary), ()).decode()


def _superseded(situation: Situation, found: Sequence[Region], *, own: bool = True) -> list[Region]:
    """Return the regions that the session took and that have not changed since, and with `own` its own."""
    taken = {source.stamp for source in situation.inheritance.sources if source.kind == "handover"}
    superseded = []
    for region in found:
        is_own = region.session == situation.subject.id
        if (own and is_own) or (taken and region.stamp in taken):
            superseded.append(region)
    return superseded


def _back_up_if_edited(workspace: Workspace, file: TextFile, replaced: Sequence[Region]) -> None:
    """A region that is not as `sess` wrote it on this machine may hold a person's words."""
    store = workspace.store
    try:
        if all(recall_whole(store, header_from(region.fields, ""), region.stamp) for region in replaced):
            return
        copy = keep_if_uncommitted(workspace, HANDOVER_FILE, file.encode(file.raw))
    except SessError as error:
        warn(f"No copy of the earlier {HANDOVER_FILE} was kept. {error.message}")
        return
    if copy:
        warn(f"A region that this replaces may have been edited. The earlier file is kept as {copy}")


def _write_region(situation: Situation, header: Header, body: str, path: Path) -> list[Region]:
    """Write the session's region, and return the regions that the file then has."""
    with locked(situation.workspace.root):
        file = read_text(path)
        layout = regions.checked_scan(file.raw if file else "", path)
        replaced = _superseded(situation, layout.regions)
        data = regions.with_region(file, header, body, replaced)
        if file:
            _back_up_if_edited(situation.workspace, file, replaced)
        write_atomic(path, data)
    if layout.damaged:
        place = f"{HANDOVER_FILE}:{layout.damaged[0]}"
        warn(f"{place}: a sess marker is damaged, so the text around it was kept as it is.")
    return list(regions.scan(decode(data, path).raw).regions)


def write_handover(situation: Situation, summary: Summary) -> Path | None:
    """Write the session's region of HANDOVER.md, and return the file's path.

    If handovers are private and git tracks the file, the handover goes to the state folder instead, and the
    result is None.
    """
    workspace, subject = situation.workspace, situation.subject
    header = header_for("handover", situation, summary)
    is_tracked = bool(workspace.git.maybe("ls-files", literal(HANDOVER_FILE)))
    if is_tracked and workspace.settings.carries == "private":
        save_offer(workspace, header, summary)
        set_mark(workspace.store, subject.agent, subject.id, "handed_over")
        return None
    hide_ledgers(workspace)
    path = inside(workspace.root, HANDOVER_FILE)
    body = _region_body(header, for_commit(summary) if is_tracked else summary)
    written = _write_region(situation, header, body, path)
    try:
        for region in written:
            if region.session == subject.id:
                keep_whole(workspace.store, header, summary, region.stamp)
        set_mark(workspace.store, subject.agent, subject.id, "handed_over")
    except SessError as error:
        warn(f"{HANDOVER_FILE} is written, but cannot be taken while this session lives. {error.message}")
    return path


def _splices(file: TextFile, found: Sequence[Region], gone: Sequence[Region]) -> list[Edit]:
    """Return the edits that take out the regions in `gone`, and bring the frontmatter up to date."""
    raw = file.raw
    replacements = [(raw[regions.cut_start(raw, region) : region.end], "") for region in gone]
    block = regions.own_frontmatter(raw, found)
    if block:
        remaining = [region for region in found if region not in gone]
        replacements.append((raw[block.start : block.end], regions.frontmatter_after(file, block, remaining)))
    edits = []
    for old, new in replacements:
        if raw.count(old) > 1:
            warn(f"{HANDOVER_FILE} holds the same region twice. Delete both by hand.")
        elif old != new:
            edits.append(Edit(HANDOVER_FILE, old=old, new=new))
    return edits


def draft_removal(situation: Situation, *, own: bool) -> tuple[Edit, ...]:
    """Return the edits that take out the regions that the session took, and with `own` its own."""
    try:
        file = read_text(inside(situation.workspace.root, HANDOVER_FILE)) or TextFile()
        found = regions.checked_scan(file.raw, HANDOVER_FILE).regions
    except SessError as error:
        warn(f"{error.message} It is left as it is.")
        return ()
    return removal_of(file, found, _superseded(situation, found, own=own))


def removal_of(file: TextFile, found: Sequence[Region], gone: Sequence[Region]) -> tuple[Edit, ...]:
    """Return the edits that take `gone` out of the regions `found`, or delete a file with nothing else."""
    if not gone:
        return ()
    made_by_sess = regions.own_frontmatter(file.raw, found) is not None
    if made_by_sess and len(gone) == len(found) and not regions.hand_written(file).strip():
        return (Edit(HANDOVER_FILE, delete=True),)
    return tuple(_splices(file, found, gone))
