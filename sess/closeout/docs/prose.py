"""The rules for what a doc says: an agent's model, a card's ID, the glossary's terms, and copied text."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from sess.base.text import markdown
from sess.cards.copies import word_runs, words_of
from sess.cards.folder import read_card
from sess.cards.ids import is_plausible
from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, Finding, Span, covers, link_to
from sess.repo.history import adding_commit
from sess.wording.card_ids import mentions
from sess.wording.docs import aside_around, glossary_terms

_TIER = re.compile(r"(?i)(?<![\w-])(?:haiku|sonnet|opus)(?![\w-])")
_AGENT_NAME = r"`([\w-]++)`|(?<![\w-])([\w-]++)\.md\b"
_GLOSSARY = "docs/terminology.md"
_RUN_WORDS = 12
_BOILERPLATE = 3  # Text that this many docs already share is a template's, and has no home.

_Runs = set[tuple[str, ...]]


def _tier_of(agent: Document | None) -> str | None:
    match = _TIER.search(agent.frontmatter_value("model").replace("-", " ")) if agent else None
    return match[0].lower() if match else None


def stale_pins(change: Change) -> Iterator[Finding]:
    """Yield each line that names one agent, and a model tier other than the one in that agent's file."""
    paths = sorted(path for path in change.files if re.search(r"(?:^|/)agents/[^/]+\.md$", path))
    agents = {posixpath.basename(path).removesuffix(".md"): path for path in paths}
    for doc in change.durable_docs:
        if not (agents and _TIER.search(doc.text)):
            continue
        added = change.added_lines(doc)
        for start, line in zip(doc.line_starts, doc.unfenced.split("\n"), strict=False):
            stated = list(_TIER.finditer(doc.unfenced, start, start + len(line)))
            named = agents.keys() & map("".join, re.findall(_AGENT_NAME, line))
            if not stated or len(named) != 1:
                continue
            agent = agents[named.pop()]
            first = stated[0]
            tier = _tier_of(change.after(agent))
            is_news = covers(added, start) or _tier_of(change.before(agent)) != tier
            if tier and is_news and tier not in _TIER.findall(line.lower()):
                fix = _cased_like(tier, first[0]) if len(stated) == 1 else None
                problem = f"it says {first[0]}, but {agent} runs on {tier}"
                yield Finding("doc-update", doc, first.span(), problem, fix, agent)


def _citation(change: Change, doc: Document, card_id: str, span: Span) -> Iterator[Finding]:
    workspace, cards_dir = change.workspace, change.workspace.settings.cards_dir
    card = read_card(workspace.root, cards_dir, card_id)
    if card is None and not (change.exists(cards_dir) and is_plausible(card_id)):
        return  # Without a cards folder, an ID belongs to some other tracker.
    start, end = next((link.whole for link in doc.links if covers([link.whole], span[0])), span)
    problem = f"it cites {card_id}, a card that is deleted when resolved"
    finding = Finding("volatile-id", doc, (start, end), problem)
    stands_alone = doc.words[start:end] == card_id and doc.text[start - 1 : start] != "/"
    if aside := aside_around(doc.text, start, end):
        finding = finding._replace(span=aside, fix="")
    elif card and stands_alone and (commit := adding_commit(workspace.git, card.path)):
        finding = finding._replace(fix=f'"{markdown(card.summary)}" (logged in {commit})')
    yield finding


def volatile_ids(change: Change) -> Iterator[Finding]:
    """Yield each card ID that the change adds to a doc. A card is deleted when it is resolved."""
    for doc in change.durable_docs:
        for offset, line_end in change.added_lines(doc):
            for card_id, start, end in mentions(doc.unfenced[offset:line_end]):
                is_upper_case = doc.text.startswith(card_id[:3], offset + start)
                is_new = doc.text.count(card_id) > change.earlier(doc).text.count(card_id)
                is_in_target = covers([link.target for link in doc.links], offset + start)
                if is_upper_case and is_new and not is_in_target:
                    yield from _citation(change, doc, card_id, (offset + start, offset + end))


def _uses(word: str, doc: Document) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?i)(?<![\w/.-]){re.escape(word)}(?![\w/-]|\.\w)", doc.words))


def _new_uses(change: Change, word: str, doc: Document) -> list[re.Match[str]]:
    """Return the uses of a word in added lines, if the doc now has more of them than it had."""
    uses = _uses(word, doc)
    if len(uses) <= len(_uses(word, change.earlier(doc))):
        return []
    # Rewording a heading would move its anchor.
    lines = [line for line in change.added_lines(doc) if line[0] not in doc.headings]
    return [use for use in uses if covers(lines, use.start())]


def _cased_like(term: str, word: str) -> str:
    """Return the term as it should stand in place of `word`. An acronym keeps its capitals."""
    if word[0].isupper():
        return term[0].upper() + term[1:]
    if term.istitle() or term[1:] == term[1:].lower():
        return term.lower()
    return term


def terminology(change: Change) -> Iterator[Finding]:
    """Yield each new use of a word that the glossary avoids, or of a term in a doc that never links to it."""
    glossary = change.after(_GLOSSARY)
    terms = glossary_terms(glossary.unfenced) if glossary else []
    for doc in change.durable_docs:
        if doc is glossary or doc.path not in change.paths:
            continue
        for term, avoided in terms:
            proper_uses = [use.span() for use in _uses(term, doc)]
            for use in (use for word in avoided for use in _new_uses(change, word, doc)):
                if not covers(proper_uses, use.start()):
                    problem = f'"{use[0]}" is avoided: the term is {term}'
                    yield Finding("terminology", doc, use.span(), problem, _cased_like(term, use[0]))
            for use in _new_uses(change, term, doc)[:1]:
                if all(link.path != _GLOSSARY for link in doc.links):
                    link = f"[{use[0]}]({link_to(doc.path, _GLOSSARY)})"
                    problem = f"{term} is not linked to the glossary"
                    yield Finding("terminology", doc, use.span(), problem, link)


def _runs(text: str) -> _Runs:
    return set(word_runs(words_of(text), _RUN_WORDS))


def _copy(
    change: Change, doc: Document, span: Span, runs: _Runs, others: Sequence[Document]
) -> Iterator[Finding]:
    """Yield the finding on a paragraph that `others` also hold. Its home is the doc that had it first."""
    homes = [other.path for other in others if _runs(change.earlier(other).words) & runs]
    # Two new copies make one finding, on the later doc, and none if the earlier doc links to it.
    other = others[0]
    is_unlinked_later_copy = doc.path > other.path and all(link.path != doc.path for link in other.links)
    if len(homes) == 1:
        end = len(doc.text[: span[1]].rstrip())
        fix = f" (See [{markdown(homes[0])}]({link_to(doc.path, homes[0])}).)"
        yield Finding("restatement", doc, (end, end), f"it repeats {homes[0]} without a link", fix)
    elif homes or is_unlinked_later_copy:
        yield Finding("restatement", doc, span, f"it repeats {other.path}, and neither is clearly the home")


def restatements(change: Change) -> Iterator[Finding]:
    """Yield each new paragraph that shares twelve words in a row with a doc that it does not link to."""
    new_runs: dict[Document, dict[Span, _Runs]] = {}
    wanted: _Runs = set()
    for doc in change.durable_docs:
        if doc.path not in change.paths:
            continue
        old_runs = _runs(change.earlier(doc).words)
        new_runs[doc] = {span: _runs(doc.words[slice(*span)]) - old_runs for span in doc.paragraphs}
        wanted.update(*new_runs[doc].values())
    if not wanted:
        return
    held = {}
    for doc in change.durable_docs:
        if doc in new_runs or wanted & _runs(doc.text):  # Parsing is slow, so the raw text is tried first.
            held[doc] = _runs(doc.words) & wanted
    for doc, paragraphs in new_runs.items():
        linked = {link.path for link in doc.links}
        for span, runs in paragraphs.items():
            others = [other for other in held if other is not doc and held[other] & runs]
            if 0 < len(others) < _BOILERPLATE and linked.isdisjoint(other.path for other in others):
                linked.update(other.path for other in others)  # One link answers for every paragraph.
                yield from _copy(change, doc, span, runs, others)
