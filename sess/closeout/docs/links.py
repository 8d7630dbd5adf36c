"""The rules for links and paths that a change breaks. What was broken before it is not its business."""

import posixpath
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from sess.closeout.docs.change import Change, is_markdown
from sess.closeout.docs.document import Document, Finding, Link, covers, link_to

_PAGE_ENDINGS = (".md", "/index.md", "/README.md")  # How a site generator completes a link to a page.
_PATH = r"(?<![\w./@~$:-])(?:\./)?([\w.@-][\w./@-]*+)"


def _file_of(path: str, exists: Callable[[str], bool]) -> str:
    """Return the file behind a link's path, which a site generator may have to complete."""
    pages = [path.removesuffix(".html") + ending for ending in _PAGE_ENDINGS]
    return next(filter(exists, [path, *pages]), path)


def _words_by_anchor(doc: Document) -> dict[str, set[str]]:
    """Return the words of each section. A heading straight above another has the words of that one."""
    words = {}
    below: set[str] = set()
    for anchor, text in reversed(doc.sections.items()):
        below = words[anchor] = set(re.findall(r"\w+", text.partition("\n")[2].lower())) or below
    return words


def _names_a_section(path: str, anchor: str) -> bool:
    """Return whether an anchor must be in a doc. GitHub's `#L3-L9` need not."""
    return is_markdown(path) and not re.fullmatch(r"|l\d+(?:-l\d+)?", anchor)


def _anchor_now(change: Change, old_path: str, path: str, anchor: str) -> str | None:
    """Return the anchor if it holds, or else that of the one section which has half of its words now."""
    after = change.after(path) if _names_a_section(path, anchor) else None
    if after is None:
        return anchor
    before = change.before(old_path)
    holds = anchor in after.anchors
    if before is None or anchor not in before.sections:
        return anchor if holds else None
    # Headings that read alike are numbered, so when one goes, its anchor leads to what was the next one.
    stem = re.sub(r"-\d+$", "", anchor)
    repeats = {slug for slug in before.sections if re.sub(r"-\d+$", "", slug) == stem}
    if holds and repeats == {anchor}:  # This spares the comparison of words.
        return anchor
    old, new = _words_by_anchor(before), _words_by_anchor(after)
    other_sections = [old[slug] for slug in repeats if old[slug] != old[anchor]]
    if holds and new.get(anchor) not in other_sections:
        return anchor
    shares = {}
    for slug in (new.keys() - old.keys()) | (new.keys() & repeats):
        shares[slug] = len(old[anchor] & new[slug]) / max(len(old[anchor]), len(new[slug]), 1)
    best = max([0.5, *shares.values()])
    closest = [slug for slug, share in shares.items() if share == best]
    return closest[0] if len(closest) == 1 else None


def _resolves(link: Link, exists: Callable[[str], bool], read: Callable[[str], Document | None]) -> bool:
    path = _file_of(link.path, exists)
    if not exists(path):
        return False
    target = read(path) if _names_a_section(path, link.anchor) else None
    return target is None or link.anchor in target.anchors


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


def _finding(change: Change, doc: Document, link: Link, old_link: Link | None) -> Finding:
    named = (old_link or link).path
    meant = _file_of(named, change.existed)
    problem = f"the link to {link.written} " + ("will break" if old_link else "is broken")
    finding = Finding("doc-update", doc, link.target, problem, cause=meant, mends_reference=True)
    path = change.renames.get(meant, meant)
    if link.label is not None and path in change.removed and change.is_ledger(path):
        return finding._replace(span=link.whole, fix=link.label)  # A resolved card has no successor.
    name = posixpath.basename(meant).lower()
    is_mistyped = old_link is None and not change.exists(path) and meant not in change.removed
    if is_mistyped and name not in ("readme.md", "index.md"):
        namesakes = [file for file in change.files if posixpath.basename(file).lower() == name]
        if len(namesakes) == 1:
            path = namesakes[0]
    anchor = _anchor_now(change, meant, path, link.anchor)
    if anchor is None or not change.exists(path):
        return finding
    if meant != named:  # The link names a site's page, and not its source.
        path = path.removesuffix(".md") + (".html" if named.endswith(".html") else "")
    return finding._replace(fix=_rewritten(doc, link, path, anchor))


def _may_be_no_link(doc: Document, link: Link) -> bool:
    """Return whether it may be code, as in `handlers[name](event)`, or a link for a generated site."""
    if not link.written.isidentifier():
        return link.written.startswith("/")
    start, _ = link.whole
    return link.label is None or doc.text[start - 1 : start].isalnum()


def _broken_in(change: Change, doc: Document) -> Iterator[Finding]:
    added = change.added_lines(doc)
    for link in doc.links:
        if change.is_ledger(doc.path) and change.is_ledger(link.path):
            continue  # A card may name a resolved card as its history.
        is_renumbered = _anchor_now(change, link.path, link.path, link.anchor) != link.anchor
        # A line that the change writes is taken to mean the new numbers.
        is_displaced = is_renumbered and not covers(added, link.target[0])
        if _resolves(link, change.exists, change.after) and not is_displaced:
            continue
        old_link = next((old for old in change.earlier(doc).links if old.written == link.written), None)
        was_sound = old_link and _resolves(old_link, change.existed, change.before)
        is_new = old_link is None and not _may_be_no_link(doc, link)
        if was_sound or is_new:
            yield _finding(change, doc, link, old_link)


def broken_links(change: Change) -> Iterator[Finding]:
    """Yield each link that the change breaks, and each new link that leads nowhere."""
    lost = set(change.removed)  # Only a lost path or anchor breaks the link of an unchanged doc or card.
    for path in filter(is_markdown, change.paths):
        before, after = change.before(path), change.after(path)
        if before is None or after is None:
            continue
        is_only_added_to = after.text.startswith(f"{before.text.rstrip()}\n\n")
        if not is_only_added_to and before.anchors - after.anchors:
            lost.add(path)
    names = {posixpath.basename(path).removesuffix(".md") for path in lost}
    cards = change.cards(change.paths if all(map(change.is_ledger, lost)) else change.files)
    for doc in (*change.docs, *cards):
        if doc.path in change.paths or any(name in unquote(doc.text) for name in names):
            yield from _broken_in(change, doc)


def removed_mentions(change: Change) -> Iterator[Finding]:
    """Yield each mention of a path that the change removes or renames, outside links and added lines."""
    removed = {path for path in change.removed if not change.is_ledger(f"{path}/")}
    for doc in change.durable_docs:
        if not any(path in doc.text for path in removed):
            continue
        passed_over = [*change.added_lines(doc), *(link.target for link in doc.links)]
        for match in re.finditer(_PATH, doc.unfenced):
            written, start = match[1].rstrip("."), match.start(1)
            path, is_code = written.rstrip("/"), doc.prose[start] == " "
            if path not in removed or covers(passed_over, start):
                continue
            # Without a slash, it may be a word, or a file of that name elsewhere.
            is_file_name = is_code and "." in path and path not in map(posixpath.basename, change.files)
            if "/" in written or is_file_name:
                new_path = change.renames.get(path)
                span = (start, start + len(path))
                problem = f"{path} is now {new_path}" if new_path else f"{path} is removed by this change"
                yield Finding("doc-update", doc, span, problem, new_path, path, mends_reference=True)
