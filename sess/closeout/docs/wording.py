"""Rules on what a changed line says: model pins, card IDs and the project's own terms."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sess.base.text import markdown
from sess.cards.folder import read_card
from sess.cards.ids import is_plausible, mentions
from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, link_to
from sess.closeout.docs.model import Finding
from sess.repo.patches import adding_commit
from sess.wording.card_ids import Mention

GLOSSARY = "docs/terminology.md"
_TIER = re.compile(r"(?i)(?<![\w-])(haiku|sonnet|opus)(?![\w-])")
_AGENT_FILE = re.compile(r"(?:^|/)agents/[^/]+\.md$")
_AGENT_NAME = re.compile(r"`([\w-]++)`|(?<![\w-])([\w-]++)\.md\b")
_ASIDE_OPENING = re.compile(r"(?i) ?\((?:see |see also |per |tracked in |fixes )?`?$")
_ASIDE_CLOSING = re.compile(r"`?\)")
_TERM = re.compile(r"(?:[-*+] +)?\*\*([^*:]{1,80})(?:\*\* ?:|:\*\*)")
_AVOID = re.compile(r"(?i)[_*]avoid(?:[_*]{1,2} ?:|:[_*]{1,2})(.*)")


class _Term(NamedTuple):
    name: str
    avoid: list[str]


def _tier(doc: Document | None) -> str | None:
    model = doc.front_matter.get("model", "").lower() if doc else ""
    return match[0] if (match := _TIER.search(model.replace("-", " "))) else None


def stale_pins(change: Change) -> Iterator[Finding]:
    """A line that names one agent, and a model tier other than the one in that agent's file."""
    agents = {
        posixpath.basename(path)[:-3]: path for path in sorted(change.files) if _AGENT_FILE.search(path)
    }
    for doc in change.durable_docs if agents else ():
        if _TIER.search(doc.text):
            yield from _pins_in(change, doc, agents)


def _pins_in(change: Change, doc: Document, agents: Mapping[str, str]) -> Iterator[Finding]:
    added = {start for start, _ in change.added_lines(doc)}
    for start, line in zip(doc.line_starts, doc.unfenced.split("\n"), strict=False):
        named = {agents[name] for pair in _AGENT_NAME.findall(line) for name in pair if name in agents}
        stated = list(_TIER.finditer(line))
        if len(named) != 1 or not stated or not (tier := _tier(change.after(agent := named.pop()))):
            continue
        is_new = start in added or _tier(change.before(agent)) != tier
        if is_new and tier not in (match[0].lower() for match in stated):
            first = stated[0]
            fix = (tier.title() if first[0].istitle() else tier) if len(stated) == 1 else None
            problem = f"it says {first[0]}, but {agent} runs on {tier}"
            yield Finding(
                "doc-update", doc, (start + first.start(), start + first.end()), problem, fix, agent
            )


def volatile_ids(change: Change) -> Iterator[Finding]:
    """A card is deleted when it is resolved, so a doc that cites one will point at nothing."""
    for doc in change.durable_docs:
        for start, end in change.added_lines(doc):
            earlier = change.earlier(doc)
            for found in mentions(doc.unfenced[start:end]):
                mention = Mention(found.id, start + found.start, start + found.end)
                is_spelt_as_id = doc.text.startswith(found.id[:3], mention.start)
                in_target = any(link.target[0] <= mention.start < link.target[1] for link in doc.links)
                is_new = not earlier or doc.text.count(found.id) > earlier.text.count(found.id)
                if is_spelt_as_id and is_new and not in_target:
                    yield from _cited_card(change, doc, mention)


def _cited_card(change: Change, doc: Document, mention: Mention) -> Iterator[Finding]:
    workspace, folder = change.workspace, change.workspace.settings.cards_dir
    card = read_card(workspace.root, folder, mention.id)
    # Without a cards folder, an ID belongs to some other tracker.
    if not card and not (change.exists(folder) and is_plausible(mention.id)):
        return
    link = next((each for each in doc.links if each.whole[0] <= mention.start < each.whole[1]), None)
    start, end = link.whole if link else (mention.start, mention.end)
    problem = f"it cites {mention.id}, a card that is deleted when resolved"
    opening = _ASIDE_OPENING.search(doc.text, max(start - 20, 0), start)
    if opening and (closing := _ASIDE_CLOSING.match(doc.text, end)):
        yield Finding("volatile-id", doc, (opening.start(), closing.end()), problem, "")
        return
    is_alone = doc.words[start:end] == mention.id and doc.text[start - 1 : start] != "/"
    commit = adding_commit(workspace.git, card.path) if card and is_alone else None
    fix = f'"{markdown(card.summary)}" (logged in {commit})' if card and commit else None
    yield Finding("volatile-id", doc, (start, end), problem, fix)


def _read_terms(glossary: Document) -> list[_Term]:
    terms: list[_Term] = []
    for line in glossary.unfenced.split("\n"):
        if (term := _TERM.match(line.strip())) and term[1].strip().lower() != "avoid":
            terms.append(_Term(term[1].strip(), []))
        if terms and (avoid := _AVOID.search(line)):
            words = re.split("[,;]", re.sub(r"\([^()]*\)", "", avoid[1]))
            terms[-1].avoid.extend(filter(None, (word.strip(" .`*_\"'") for word in words)))
    return terms


def _word(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w/.-]){re.escape(text)}(?![\w/-]|\.\w)", re.IGNORECASE)


def terminology(change: Change) -> Iterator[Finding]:
    glossary = change.after(GLOSSARY)
    terms = _read_terms(glossary) if glossary else []
    for doc in change.durable_docs if terms else ():
        if doc.path != GLOSSARY and (added := change.added_lines(doc)):
            earlier = change.earlier(doc)
            headings = {start for start, _ in doc.headings}
            # Rewording a heading would move its anchor.
            lines = [span for span in added if span[0] not in headings]
            for term in terms:
                yield from _term_uses(doc, earlier.words if earlier else "", lines, term)


def _term_uses(doc: Document, before: str, lines: list[tuple[int, int]], term: _Term) -> Iterator[Finding]:
    def new_uses(word: str) -> list[re.Match[str]]:
        pattern = _word(word)
        is_new = len(pattern.findall(doc.words)) > len(pattern.findall(before))
        return [match for line in lines for match in pattern.finditer(doc.words, *line)] if is_new else []

    proper = [match.span() for match in _word(term.name).finditer(doc.words)]
    for match in (match for word in term.avoid for match in new_uses(word)):
        if not any(start <= match.start() < end for start, end in proper):
            lowered = (
                term.name.lower()
                if term.name[1:] == term.name[1:].lower() or term.name.istitle()
                else term.name
            )
            fix = term.name[0].upper() + term.name[1:] if match[0][0].isupper() else lowered
            yield Finding(
                "terminology", doc, match.span(), f'"{match[0]}" is avoided: the term is {term.name}', fix
            )
    if all(link.path != GLOSSARY for link in doc.links):
        for match in new_uses(term.name)[:1]:
            fix = f"[{match[0]}]({link_to(doc.path, GLOSSARY)})"
            yield Finding("terminology", doc, match.span(), f"{term.name} is not linked to the glossary", fix)
