"""Links and paths that a change breaks. What was broken before it is not its business."""

import posixpath
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from sess.closeout.docs.change import Change, is_markdown
from sess.closeout.docs.document import Document, Link, covers, link_to
from sess.closeout.docs.headings import is_renumbered, successor
from sess.closeout.docs.model import Finding

# How a site generator completes a link to a page.
_PAGE_ENDINGS = (".md", "/index.md", "/README.md")
_LINE_ANCHOR = re.compile(r"l\d+(?:-l\d+)?")
_PATH = re.compile(r"(?<![\w./@~$-])(?:\./)?([\w.@-][\w./@-]*+)")


def broken_links(change: Change) -> Iterator[Finding]:
    """Yield each link that the change breaks, and each new link that leads nowhere."""
    lost = {path for path in change.paths | change.removed if _is_loss(change, path)}
    names = {posixpath.basename(path).removesuffix(".md") for path in lost}
    cards = change.cards(changed_only=all(map(change.is_ledger, lost)))
    for doc in (*change.docs, *cards):
        if doc.path in change.paths or any(name in unquote(doc.text) for name in names):
            yield from _broken_in(change, doc)


def _is_loss(change: Change, path: str) -> bool:
    """Return whether a path or one of its anchors goes away. Nothing else breaks an unchanged doc's link."""
    if path in change.removed:
        return True
    if not is_markdown(path):
        return False
    before, after = change.before(path), change.after(path)
    if not before or not after or after.text.startswith(f"{before.text.rstrip()}\n\n"):
        return False
    return bool(before.anchors - after.anchors)


def _file_of(path: str, exists: Callable[[str], bool]) -> str | None:
    """Return the file behind a link's path, which a site generator may have to complete."""
    page = path.removesuffix(".html")
    for candidate in (path, *(page + ending for ending in _PAGE_ENDINGS)):
        if exists(candidate):
            return candidate
    return None


def _resolves(link: Link, exists: Callable[[str], bool], read: Callable[[str], Document | None]) -> bool:
    path = _file_of(link.path, exists)
    if path is None:
        return False
    if not link.anchor or not is_markdown(path) or _LINE_ANCHOR.fullmatch(link.anchor):
        return True
    target = read(path)
    return target is None or link.anchor in target.anchors


def _is_displaced(change: Change, doc: Document, link: Link) -> bool:
    """Return whether a link now leads to another section, because a repeat of its heading has gone."""
    if not link.anchor or link.path not in change.paths or not is_markdown(link.path):
        return False
    before, after = change.before(link.path), change.after(link.path)
    if not (before and after and is_renumbered(before, after, link.anchor)):
        return False
    # A line that the change writes is taken to mean the new numbers.
    return not covers(change.added_lines(doc), link.target[0])


def _may_be_no_link(doc: Document, link: Link) -> bool:
    """Return whether it may be code, as in `handlers[name](event)`, or a link for a generated site."""
    stands_apart = link.label and not doc.text[link.whole[0] - 1 : link.whole[0]].isalnum()
    return link.written.startswith("/") or (link.written.isidentifier() and not stands_apart)


def _earlier_link(change: Change, doc: Document, link: Link) -> Link | None:
    """Return the same link as the doc had it before the change, when the doc may have been elsewhere."""
    earlier = change.earlier(doc)
    for old_link in earlier.links if earlier else ():
        if old_link.written == link.written:
            return old_link
    return None


def _broken_in(change: Change, doc: Document) -> Iterator[Finding]:
    for link in doc.links:
        if change.is_ledger(doc.path) and change.is_ledger(link.path):
            continue  # A card may name a resolved card as its history.
        if _resolves(link, change.exists, change.after) and not _is_displaced(change, doc, link):
            continue
        old_link = _earlier_link(change, doc, link)
        if old_link is None:
            is_caused_by_change = not _may_be_no_link(doc, link)
        else:
            is_caused_by_change = _resolves(old_link, change.existed, change.before)
        if is_caused_by_change:
            yield _finding(change, doc, link, old_link)


def _path_now(change: Change, meant: str, is_new_link: bool) -> str | None:
    if meant in change.renames:
        return change.renames[meant]
    if change.exists(meant):
        return meant
    if is_new_link and meant not in change.removed:
        return _only_namesake(change, meant)
    return None


def _finding(change: Change, doc: Document, link: Link, old_link: Link | None) -> Finding:
    named = (old_link or link).path
    meant = _file_of(named, change.existed) or named
    problem = f"the link to {link.written} " + ("will break" if old_link else "is broken")
    finding = Finding("doc-update", doc, link.target, problem, cause=meant, mends_reference=True)
    path = _path_now(change, meant, is_new_link=old_link is None)
    anchor = _anchor_now(change, meant, path, link.anchor) if path else None
    if path and anchor is not None:
        if meant != named:  # The link names a site's page, and not its source.
            path = path.removesuffix(".md") + (".html" if named.endswith(".html") else "")
        return finding._replace(fix=_rewritten(doc, link, path, anchor))
    if link.label and meant in change.removed and change.is_ledger(meant):
        start, end = link.label
        return finding._replace(span=link.whole, fix=doc.text[start:end])  # A resolved card has no successor.
    return finding


def _rewritten(doc: Document, link: Link, path: str, anchor: str) -> str:
    """Return a link's new target. A leading `./`, a last slash, a query and the anchor's case all stay."""
    address, hash_mark, written_anchor = link.written.partition("#")
    name, question_mark, query = address.partition("?")
    if path != link.path:
        new = f"/{link_to('', path)}" if name.startswith("/") else link_to(doc.path, path)
        if name.startswith("./") and not new.startswith("../"):
            new = f"./{new}"
        name = f"{new}/" if name.endswith("/") else new
    if anchor == link.anchor:
        anchor = written_anchor
    return name + question_mark + query + hash_mark + anchor


def _only_namesake(change: Change, path: str) -> str | None:
    """Return the one file that has the same name as `path`, in whatever folder."""
    name = posixpath.basename(path).lower()
    found = [file for file in change.files if posixpath.basename(file).lower() == name]
    return found[0] if len(found) == 1 and name not in ("readme.md", "index.md") else None


def _anchor_now(change: Change, old_path: str, path: str, anchor: str) -> str | None:
    """Return the anchor if it still holds, or else that of the heading which its section has now."""
    target = change.after(path) if anchor and is_markdown(path) else None
    if not target or _LINE_ANCHOR.fullmatch(anchor):
        return anchor
    earlier = change.before(old_path)
    if anchor in target.anchors and not (earlier and is_renumbered(earlier, target, anchor)):
        return anchor
    return successor(earlier, target, anchor) if earlier else None


def removed_mentions(change: Change) -> Iterator[Finding]:
    """Yield each mention of a path that the change removes or renames, outside links and added lines."""
    removed = {path for path in change.removed if not change.is_ledger(f"{path}/")}
    if not removed:
        return
    names_in_use = {posixpath.basename(path) for path in change.files}
    for doc in change.durable_docs:
        if not any(path in doc.text for path in removed):
            continue
        passed_over = [*change.added_lines(doc), *(link.target for link in doc.links)]
        for match in _PATH.finditer(doc.unfenced):
            written, start = match[1].rstrip("."), match.start(1)
            path = written.rstrip("/")
            if path not in removed or covers(passed_over, start):
                continue
            # Without a slash, it may be a word, or a file of that name elsewhere.
            in_code = doc.prose[start] == " "
            if "/" in written or (in_code and "." in path and path not in names_in_use):
                new_path = change.renames.get(path)
                problem = f"{path} is now {new_path}" if new_path else f"{path} is removed by this change"
                span = (start, start + len(path))
                yield Finding("doc-update", doc, span, problem, new_path, path, mends_reference=True)
