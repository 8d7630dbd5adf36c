"""The skills: pages that teach an agent to run `sess`.

An installed page ends in a seal, the fingerprint of the rest, which tells ours from an edited or foreign one.
"""

import json
import re
import shlex
from pathlib import Path

from sess.base.files import fingerprint

PAGE = "SKILL.md"
_SOURCE = Path(__file__).parent.with_name("skills")
_PLACEHOLDER = "{sess}"
_SEAL_TEXT = "<!-- Written by `sess setup`, which leaves it alone once edited: {} -->"
_SEAL = re.compile(_SEAL_TEXT.format(r"(\w+)").encode() + rb"\s*\Z")


def _filled_in(template: str, program: str) -> str:
    """Put the program's path into a page. In the frontmatter it stands inside double-quoted YAML."""
    command = shlex.quote(program)
    frontmatter, divider, body = template.partition("\n---\n")
    escaped = json.dumps(command, ensure_ascii=False)[1:-1]
    return frontmatter.replace(_PLACEHOLDER, escaped) + divider + body.replace(_PLACEHOLDER, command)


def skill_pages(program: str) -> dict[str, bytes]:
    """Return each page as it is installed, by its skill's name."""
    pages = {}
    for source in sorted(_SOURCE.glob(f"*/{PAGE}")):
        page = _filled_in(source.read_text("utf-8"), program) + "\n"
        pages[source.parent.name] = f"{page}{_SEAL_TEXT.format(fingerprint(page))}\n".encode()
    return pages


def is_untouched(page: bytes) -> bool:
    """Whether set-up wrote this page, and nobody has edited it since."""
    seal = _SEAL.search(page)
    return seal is not None and fingerprint(page[: seal.start()]) == seal[1].decode()
