"""Links and paths that a change breaks. What was broken before it is not its business."""

import posixpath
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from sess.closeout.docs.change import Change, is_markdown
from sess.closeout.docs.document import Document, Link, link_to
from sess.closeout.docs.headings import is_renumbered, successor
from sess.closeout.docs.model import Finding

# How a site generator completes a link to a page.
_PAGE_ENDINGS = (".md", "/index.md", "/README.md")
_LINE_ANCHOR = re.compile(r"l\d+(?:-l\d+)?")
_PATH = re.compile(r"(?<![\w./@~$-])(?:\./)?([\w.@-][\w./@-]*+)")


def broken_links(change: Change) -> Iterator[Finding]:
    touched = {path for path in change.paths | change.removed if _is_loss(change, path)}
    names = {posixpath.basename(path).removesuffix(".md") for path in touched}
    cards = change.cards(changed_only=all(map(change.is_ledger, touched)))
    for doc in (*change.docs, *cards):
        if doc.path in change.paths or any(name in unquote(doc.text) for name in names):
            yield from _broken_in(change, doc)


def _is_loss(change: Change, path: str) -> bool:
    """Only a path or an anchor that goes away can break a link in a doc that has not changed."""
    if path in change.removed or not is_markdown(path):
        return path in change.removed
    before, after = change.before(path), change.after(path)
    if not before or not after or after.text.startswith(f"{before.text.rstrip()}\n\n"):
        return False
    return bool(before.anchors - after.anchors)


def _file_of(path: str, exists: Callable[[str], bool]) -> str | None:
    page = path.removesuffix(".html")
    return next(filter(exists, (path, *(page + ending for ending in _PAGE_ENDINGS))), None)


def _resolves(change: Change, link: Link, *, before: bool) -> bool:
    exists, read = (change.existed, change.before) if before else (change.exists, change.after)
    if (path := _file_of(link.path, exists)) is None:
        return False
    target = read(path) if link.anchor and is_markdown(path) else None
    return not target or link.anchor in target.anchors or bool(_LINE_ANCHOR.fullmatch(link.anchor))


def _is_displaced(change: Change, doc: Document, link: Link) -> bool:
    """Repeated headings are numbered, so when one goes, its anchor passes to the next."""
    if not link.anchor or link.path not in change.paths or not is_markdown(link.path):
        return False
    before, after = change.before(link.path), change.after(link.path)
    if not (before and after and is_renumbered(before, after, link.anchor)):
        return False
    # A line that the change writes is taken to mean the new numbers.
    return not any(start <= link.target[0] < end for start, end in change.added_lines(doc))


def _may_be_no_link(doc: Document, link: Link) -> bool:
    """`handlers[name](event)` and `[Note]: important`, or a link for a site that is laid out otherwise."""
    stands_apart = link.label and not doc.text[link.whole[0] - 1 : link.whole[0]].isalnum()
    return link.written.startswith("/") or (link.written.isidentifier() and not stands_apart)


def _broken_in(change: Change, doc: Document) -> Iterator[Finding]:
    for link in doc.links:
        holds = _resolves(change, link, before=False)
        # A card may name another as its history.
        is_history = change.is_ledger(doc.path) and change.is_ledger(link.path)
        if is_history or (holds and not _is_displaced(change, doc, link)):
            continue
        earlier = change.earlier(doc)
        was = (
            next((each for each in earlier.links if each.written == link.written), None) if earlier else None
        )
        if _resolves(change, was, before=True) if was else not _may_be_no_link(doc, link):
            yield _finding(change, doc, link, was)


def _finding(change: Change, doc: Document, link: Link, was: Link | None) -> Finding:
    named = was.path if was else link.path
    meant = _file_of(named, change.existed) or named
    path = change.renames.get(meant) or (meant if change.exists(meant) else None)
    if path is None and not was and meant not in change.removed:
        path = _only_namesake(change, meant)
    problem = f"the link to {link.written} " + ("will break" if was else "is broken")
    anchor = _anchor_now(change, meant, path, link.anchor) if path else None
    if path and anchor is not None:
        if meant != named:
            path = _as_page(path, named)
        return Finding("doc-update", doc, link.target, problem, _rewritten(doc, link, path, anchor), meant)
    if link.label and meant in change.removed and change.is_ledger(meant):
        return Finding("doc-update", doc, link.whole, problem, doc.text[slice(*link.label)], meant)
    return Finding("doc-update", doc, link.target, problem, cause=meant)


def _as_page(path: str, named: str) -> str:
    """The file as a site names it, in the manner of `named`."""
    return path.removesuffix(".md") + ".html" * named.endswith(".html")


def _rewritten(doc: Document, link: Link, path: str, anchor: str) -> str:
    """Only what has to change does: `./`, a last slash, a query and an anchor's case all stay."""
    address, mark, written_anchor = link.written.partition("#")
    name, asks, query = address.partition("?")
    if path != link.path:
        new = f"/{link_to('', path)}" if name.startswith("/") else link_to(doc.path, path)
        lead = "./" * (name.startswith("./") and not new.startswith("../"))
        name = lead + new + "/" * name.endswith("/")
    return name + asks + query + mark + (written_anchor if anchor == link.anchor else anchor)


def _only_namesake(change: Change, path: str) -> str | None:
    name = posixpath.basename(path).lower()
    found = [each for each in change.files if posixpath.basename(each).lower() == name]
    return found[0] if len(found) == 1 and name not in ("readme.md", "index.md") else None


def _anchor_now(change: Change, old_path: str, path: str, anchor: str) -> str | None:
    """The anchor itself if it holds, or that of the heading which its section has now."""
    target = change.after(path) if anchor and is_markdown(path) else None
    if not target or _LINE_ANCHOR.fullmatch(anchor):
        return anchor
    earlier = change.before(old_path)
    if anchor in target.anchors and not (earlier and is_renumbered(earlier, target, anchor)):
        return anchor
    return successor(earlier, target, anchor) if earlier else None


def removed_mentions(change: Change) -> Iterator[Finding]:
    """A line that the change itself adds is taken to know that the path is gone."""
    removed = {path for path in change.removed if not change.is_ledger(f"{path}/")}
    names = {posixpath.basename(path) for path in change.files} if removed else set()
    for doc in change.durable_docs:
        if not any(path in doc.text for path in removed):
            continue
        passed_over = [*change.added_lines(doc), *(link.target for link in doc.links)]
        for match in _PATH.finditer(doc.unfenced):
            written, start = match[1].rstrip("."), match.start(1)
            path = written.rstrip("/")
            if path not in removed or any(first <= start < last for first, last in passed_over):
                continue
            # Without a slash, it may be a word, or a file of that name elsewhere.
            in_code = doc.prose[start] == " "
            if "/" in written or (in_code and "." in path and path not in names):
                new = change.renames.get(path)
                problem = f"{path} " + (f"is now {new}" if new else "is removed by this change")
                yield Finding("doc-update", doc, (start, start + len(path)), problem, new, path)
