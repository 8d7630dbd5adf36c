"""Lines that say which model an agent runs on, and that the agent's own file contradicts."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document
from sess.closeout.docs.model import Finding

_TIER = re.compile(r"(?i)(?<![\w-])(?:haiku|sonnet|opus)(?![\w-])")
_AGENT_FILE = re.compile(r"(?:^|/)agents/[^/]+\.md$")
_AGENT_NAME = re.compile(r"`([\w-]++)`|(?<![\w-])([\w-]++)\.md\b")


def _tier_of(agent: Document | None) -> str | None:
    if agent is None:
        return None
    match = _TIER.search(agent.frontmatter_value("model").replace("-", " "))
    return match[0].lower() if match else None


def _only_agent_in(line: str, agents: Mapping[str, str]) -> str | None:
    names = {in_code or in_file_name for in_code, in_file_name in _AGENT_NAME.findall(line)}
    paths = [agents[name] for name in names if name in agents]
    return paths[0] if len(paths) == 1 else None


def _pins_in(change: Change, doc: Document, agents: Mapping[str, str]) -> Iterator[Finding]:
    added = {start for start, _ in change.added_lines(doc)}
    for start, line in zip(doc.line_starts, doc.unfenced.split("\n"), strict=False):
        stated = list(_TIER.finditer(line))
        agent = _only_agent_in(line, agents)
        if not stated or agent is None:
            continue
        tier = _tier_of(change.after(agent))
        if tier is None or tier in [match[0].lower() for match in stated]:
            continue
        if start not in added and _tier_of(change.before(agent)) == tier:
            continue  # It was wrong before this change.
        first = stated[0]
        fix = None
        if len(stated) == 1:
            fix = tier.title() if first[0].istitle() else tier
        span = (start + first.start(), start + first.end())
        yield Finding("doc-update", doc, span, f"it says {first[0]}, but {agent} runs on {tier}", fix, agent)


def stale_pins(change: Change) -> Iterator[Finding]:
    """Yield each line that names one agent, and a model tier other than the one in that agent's file."""
    agent_files = [path for path in sorted(change.files) if _AGENT_FILE.search(path)]
    agents = {posixpath.basename(path).removesuffix(".md"): path for path in agent_files}
    if not agents:
        return
    for doc in change.durable_docs:
        if _TIER.search(doc.text):
            yield from _pins_in(change, doc, agents)
