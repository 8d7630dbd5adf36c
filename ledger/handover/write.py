"""Writing a session's region of HANDOVER.md, and drafting what a close does to its regions and carries."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, inside, locked, read_bytes, read_text, write_atomic
from sess.base.notices import warn
from sess.base.text import listing
from sess.ledger.files import regions
from sess.ledger.files.backups import keep_if_uncommitted
from sess.ledger.files.edits import Edit
from sess.ledger.files.header import FormatError, Header, find_header, raw_value, refuse_newer
from sess.ledger.files.index import carry_path, is_own_carry, list_carries
from sess.ledger.files.parse import carry_stamp, conflict_line, parse_document
from sess.ledger.files.regions import Region
from sess.ledger.gather import Situation
from sess.ledger.handover.layout import CHARACTER_LIMIT, for_commit, handover_body, render_carry
from sess.ledger.handover.snapshots import entrust_offer, header_for, keep_whole, recall_whole, save_summary
from sess.ledger.state.session_flags import set_mark
from sess.ledger.summary import Summary
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.git import literal

POINTER = "Follow the latest Progress block of "


def hide_ledgers(workspace: Workspace) -> None:
    """Keep carries and HANDOVER.md out of `git status`, if `ledger.carries` says that they are private."""
    if workspace.settings.carries != "private":
        return
    path = Path(workspace.common_dir, "info", "exclude")
    content = read_bytes(path) or b""
    patterns = (f"/{HANDOVER_FILE}", f"/{CARRY_FOLDER}/")
    missing = [pattern for pattern in patterns if pattern.encode() not in content.splitlines()]
    if missing:
        added = "\n".join(["", '# Added by sess for ledger.carries = "private".', *missing, ""])
        write_atomic(path, content + added.encode())


def _region_body(header: Header, summary: Summary) -> str:
    """Return a body that leaves room within the limit for the frontmatter and the markers."""
    return handover_body(header, summary, CHARACTER_LIMIT - len(regions.with_region(None, header, "", ())))


def render_handover(header: Header, summary: Summary) -> str:
    """Return HANDOVER.md as it would be with only this session's region in it."""
    return regions.with_region(None, header, _region_body(header, summary), ()).decode()


def _superseded(situation: Situation, found: Sequence[Region], *, own: bool = True) -> list[Region]:
    """Return the regions that the session took and that have not changed since, and with `own` its own."""
    taken = {source.stamp for source in situation.inheritance.sources if source.kind == "handover"}
    own_id = situation.subject.id if own else None
    return [region for region in found if region.session == own_id or region.stamp in taken]


def _back_up_if_edited(workspace: Workspace, file: TextFile, replaced: Sequence[Region]) -> None:
    """Keep a copy of the file, unless each replaced region is as `sess` wrote it on this machine."""
    try:
        is_edited = any(recall_whole(workspace.store, old.header)[0] != old.stamp for old in replaced)
        if is_edited and (copy := keep_if_uncommitted(workspace, HANDOVER_FILE, file.encode(file.raw))):
            warn(f"A region that this replaces may have been edited. The earlier file is kept as {copy}")
    except SessError as error:
        warn(f"No copy of the earlier {HANDOVER_FILE} was kept. {error.message}")


def write_handover(situation: Situation, summary: Summary) -> Path | None:
    """Write the session's region, and return the file. If it is private but tracked, save an offer."""
    workspace, subject = situation.workspace, situation.subject
    header = header_for("handover", situation, summary)
    is_tracked = bool(workspace.git.maybe("ls-files", literal(HANDOVER_FILE)))
    if is_tracked and workspace.settings.carries == "private":
        save_summary(workspace, header, summary)
        set_mark(workspace.store, subject.agent, subject.id, "handed_over")
        entrust_offer(workspace, header, subject)
        return None
    hide_ledgers(workspace)
    path = inside(workspace.root, HANDOVER_FILE)
    body = _region_body(header, for_commit(summary) if is_tracked else summary)
    with locked(workspace.root):
        file = read_text(path)
        found, damaged = regions.checked_scan(file.raw if file else "", path)
        replaced = _superseded(situation, found)
        if file:
            _back_up_if_edited(workspace, file, replaced)
        data = regions.with_region(file, header, body, replaced)
        write_atomic(path, data)
    if damaged:
        warn(f"{HANDOVER_FILE}:{damaged[0]}: a sess marker is damaged, so the text around it was kept.")
    try:
        for region in regions.scan(decode(data, path).raw).regions:
            if region.session == subject.id:
                keep_whole(workspace.store, header, summary, region.stamp)
        set_mark(workspace.store, subject.agent, subject.id, "handed_over")
    except SessError as error:
        warn(f"{HANDOVER_FILE} is written, but cannot be taken while this session lives. {error.message}")
    return path


def _region_removal(situation: Situation, *, own: bool) -> list[Edit]:
    try:
        file, found = regions.read_handover(situation.workspace.root)
    except SessError as error:
        warn(f"{error.message} It is left as it is.")
        return []
    return regions.removal(file, _superseded(situation, found, own=own))


def _own_carries(situation: Situation) -> dict[str, str]:
    """Return the text, by path, of each carry that is named for the session or was taken for it at launch."""
    root = situation.workspace.root
    carries = {}
    taken = {source.path: source.stamp for source in situation.inheritance.sources}
    for path in list_carries(root):
        is_own = is_own_carry(path, situation.subject)
        taken_stamp = taken.get(str(root / path))
        file = read_text(inside(root, path)) if is_own or taken_stamp else None
        if file is None:
            continue
        if is_own or taken_stamp == carry_stamp(path, file.text):
            if block := find_header(file.text):
                refuse_newer(raw_value(block, "sess"), path)
            carries[path] = file.text
    return carries


def _has_news(path: str, old_text: str, new_text: str, branch: str | None) -> bool:
    """Whether the new carry says more. A close's own commit changes HEAD and what is uncommitted: no news."""
    try:
        old_header, _, _, old = parse_document(old_text, path)
    except FormatError:
        return True
    if conflict_line(old_text) or old_header is None or old_header.branch != branch:
        return True
    new = parse_document(new_text, path).summary
    old_paths = {file.path for file in old.files}
    for file in new.files:
        has_changed_again = file.uncommitted and file not in old.files
        if has_changed_again or file.path not in old_paths:
            return True
    has_new_state = set(new.current_state) - set(old.current_state)
    return bool(has_new_state) or replace(new, files=old.files, current_state=old.current_state) != old


def draft_carry(situation: Situation, summary: Summary, *, on_cards: Sequence[str] = ()) -> tuple[Edit, ...]:
    """Return the edits that put a carry in place of all that the session wrote or took before.

    `on_cards` are the cards whose Progress blocks will hold the open items. With nothing new to say, the
    carry is left as it is.
    """
    if on_cards:
        items = tuple(item for item in summary.open_items if item.card and item.card not in on_cards)
        pointer = f"{POINTER}{listing(on_cards)}."
        summary = replace(summary, completed=(), open_items=items, watch_outs=(), next_action=pointer)
    path = carry_path(summary.label, situation.subject.short_id)
    existing = _own_carries(situation)
    text = render_carry(header_for("carry", situation, summary), summary, situation.cards)
    edits = [Edit(earlier, delete=True) for earlier in existing if earlier != path]
    if path not in existing or _has_news(path, existing[path], text, situation.checkout.branch):
        edits.insert(0, Edit(path, content=text))
    return (*edits, *_region_removal(situation, own=False))


def draft_clear(situation: Situation) -> tuple[Edit, ...]:
    """Return the edits that remove all that the session wrote or took. An unreadable carry stays."""
    try:
        edits = [Edit(path, delete=True) for path in _own_carries(situation)]
    except SessError as error:
        warn(f"{error.message} No carry is cleared.")
        edits = []
    return (*edits, *_region_removal(situation, own=True))
