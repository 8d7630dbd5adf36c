"""Writing a session's region of HANDOVER.md, and drafting its removal."""

from collections.abc import Sequence
from functools import partial
from math import inf
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, inside, locked, read_text, write_atomic
from sess.base.notices import warn
from sess.base.text import one_line
from sess.ledger.files import regions
from sess.ledger.files.backups import keep_if_uncommitted
from sess.ledger.files.edits import Edit
from sess.ledger.files.header import Header, dump_frontmatter, header_from
from sess.ledger.files.regions import Region
from sess.ledger.files.sections import Entries, Part, commands_that_show, fenced, fit
from sess.ledger.handover.snapshots import header_for, keep_whole, recall_whole
from sess.ledger.situation import Situation
from sess.ledger.state.session_flags import set_mark
from sess.ledger.state.summary import Summary
from sess.ledger.workspace import HANDOVER_FILE, Workspace

REGION_LIMIT = 8000
_LINE_ENDS_AND_FENCE = 60


def _arrange(summary: Summary, header: Header, entries: Entries) -> list[Part | str]:
    status, whole = commands_that_show(header)
    return [
        f"# Handover: {entries.text(one_line(summary.topic, 200) or summary.label)}",
        Part("## Completed This Session", entries.completed, 1, newest_last=True, shown_by=status),
        Part("## Current State", entries.state, 2, shown_by=whole),
        Part("**Watch-outs**", entries.watch_outs, 2, newest_last=True, shown_by=whole),
        Part("## Open Items", entries.items, 3, shown_by=status),
        Part("", entries.repository, 3, shown_by=status),
        Part("## Key Decisions", entries.decisions, 2, newest_last=True, shown_by=whole),
        Part("**Lessons**", entries.lessons, 1, newest_last=True, shown_by=whole),
        Part("## Standing Instructions", entries.instructions, inf, shown_by=whole),
        Part("## Files Modified", entries.files, 2, shown_by=whole),
        "## Next Action",
        entries.text(summary.next_action, lines=3),
        "## Session Opener",
        fenced(entries.plain(summary.opener, lines=4)),
    ]


def handover_body(header: Header, summary: Summary) -> str:
    """Sized so that the frontmatter and the markers fit in the limit too."""
    wrapping = len(dump_frontmatter(header.keys()) + regions.marked(header, "")) + _LINE_ENDS_AND_FENCE
    return fit(summary, partial(_arrange, summary, header), REGION_LIMIT - wrapping)


def render_handover(situation: Situation, summary: Summary) -> str:
    """The file as it would be with only this session's region in it."""
    header = header_for("handover", situation, summary)
    return regions.with_region(None, header, handover_body(header, summary), ()).decode()


def _superseded(situation: Situation, found: Sequence[Region], *, own: bool = True) -> list[Region]:
    """The session's own region, and those that it took and that have not changed since."""
    taken = {source.stamp for source in situation.inheritance.sources if source.kind == "handover"}
    return [each for each in found if each.stamp in taken or (own and each.session == situation.subject.id)]


def _keep_edits(workspace: Workspace, file: TextFile, replaced: Sequence[Region]) -> None:
    """A region that is not as `sess` wrote it here may hold a person's words."""
    try:
        if all(recall_whole(workspace.store, header_from(it.fields, ""), it.stamp) for it in replaced):
            return
        if copy := keep_if_uncommitted(workspace, HANDOVER_FILE, file.encode(file.raw)):
            warn(f"A region that this replaces may have been edited. The earlier file is kept as {copy}")
    except SessError as error:
        warn(f"No copy of the earlier {HANDOVER_FILE} was kept. {error.message}")


def write_handover(situation: Situation, summary: Summary) -> Path:
    workspace, subject = situation.workspace, situation.subject
    header = header_for("handover", situation, summary)
    body, path = handover_body(header, summary), inside(workspace.root, HANDOVER_FILE)
    with locked(workspace.root):
        file = read_text(path)
        layout = regions.checked_scan(file.raw if file else "", path)
        replaced = _superseded(situation, layout.regions)
        data = regions.with_region(file, header, body, replaced)
        if file:
            _keep_edits(workspace, file, replaced)
        write_atomic(path, data)
    for line in layout.damaged[:1]:
        warn(f"{HANDOVER_FILE}:{line}: a sess marker is damaged, so the text around it was kept as it is.")
    try:
        for region in regions.scan(decode(data, path).raw).regions:
            if region.session == subject.id:
                keep_whole(situation, summary, region.stamp)
        set_mark(workspace.store, subject.agent, subject.id, "handed_over")
    except SessError as error:
        warn(f"{HANDOVER_FILE} is written, but cannot be taken while this session lives. {error.message}")
    return path


def _splices(file: TextFile, found: Sequence[Region], gone: Sequence[Region]) -> list[Edit]:
    raw, block = file.raw, regions.own_frontmatter(file.raw, found)
    pieces = [(raw[regions.cut_start(raw, region) : region.end], "") for region in gone]
    if block:
        remaining = [region for region in found if region not in gone]
        pieces.append((raw[block.start : block.end], regions.frontmatter_after(file, block, remaining)))
    edits = []
    for old, new in pieces:
        if raw.count(old) > 1:
            warn(f"{HANDOVER_FILE} holds the same region twice. Delete both by hand.")
        elif old != new:
            edits.append(Edit(HANDOVER_FILE, old=old, new=new))
    return edits


def draft_removal(situation: Situation, *, own: bool) -> tuple[Edit, ...]:
    """Take out the regions that the session took and, with `own`, its own."""
    try:
        file = read_text(inside(situation.workspace.root, HANDOVER_FILE)) or TextFile()
        found = regions.checked_scan(file.raw, HANDOVER_FILE).regions
    except SessError as error:
        warn(f"{error.message} It is left as it is.")
        return ()
    gone = _superseded(situation, found, own=own)
    if not gone:
        return ()
    made_by_sess = regions.own_frontmatter(file.raw, found) is not None
    if made_by_sess and len(gone) == len(found) and not regions.hand_written(file).strip():
        return (Edit(HANDOVER_FILE, delete=True),)
    return tuple(_splices(file, found, gone))
