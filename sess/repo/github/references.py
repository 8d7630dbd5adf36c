"""Pull requests as prose names them: `#12`, `owner/repo#12` or a URL."""

import re
from typing import NamedTuple

from sess.repo.github.model import Repository

REFERENCE = (
    r"(?:https?://(?P<host>[\w.-]{1,99})(?::\d{1,5})?/(?P<path>[\w.-]{1,99}/[\w.-]{1,100})/pull/"
    r"|(?<![\w/.&-])(?P<slug>[\w-]{1,99}/[\w.-]{1,100})?#|\bPR ?#?)(?P<number>[1-9]\d{0,8})\b"
)
_DEPENDS_ON = r"(?i)[\s>*_+-]{0,9}(?:\[[ x]\] |\d{1,2}\. )?[*_]{0,2}depends[ -]on\b"
_MOST_DEPENDENCIES = 20


class Reference(NamedTuple):
    number: int
    slug: str | None = None  # `owner/name`, in lower case.
    host: str | None = None

    @classmethod
    def of(cls, found: re.Match[str]) -> "Reference":
        slug, host = found["path"] or found["slug"], found["host"]
        return cls(int(found["number"]), slug and slug.lower(), host and host.lower())

    def repository(self, near: Repository) -> Repository:
        owner, name = self.slug.split("/") if self.slug else near[1:]
        return Repository(self.host or near.host, owner, name)

    def names(self, number: int, url: str) -> bool:
        parts = url.lower().split("/")
        same_host = self.host is None or [self.host] == [part.partition(":")[0] for part in parts[2:3]]
        return number == self.number and same_host and self.slug in (None, "/".join(parts[3:5]))


def find_references(text: str) -> list[Reference]:
    """A Markdown link counts once, by its target."""
    text = re.sub(r"\[[^\[\]]{0,200}\]\((?=http)", "(", text)
    return [Reference.of(found) for found in re.finditer(REFERENCE, text)]


def declared_dependencies(body: str) -> list[tuple[Reference, bool]]:
    """The PRs on the `Depends on` lines of a PR's body, and whether each must also be deployed."""
    shown = re.sub(r"(?s)<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)", "", body)
    found: list[tuple[Reference, bool]] = []
    heading = None  # A bare "Depends on:", whose PRs follow as a list.
    for line in filter(str.strip, shown.splitlines()):
        declares = re.match(_DEPENDS_ON, line.lstrip("# "))
        if declares or (heading and re.match(r"\s*(?:[-*+]|\d+\.) ", line)):
            references = find_references(line)
            deploy = bool(re.search(r"(?i)\bdeploy", line if declares else f"{heading} {line}"))
            found += [(reference, deploy) for reference in references]
            heading = (None if references else line) if declares else heading
        else:
            heading = None
    return found[:_MOST_DEPENDENCIES]
