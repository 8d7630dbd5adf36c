"""The skills: pages that teach an agent to run `sess`.

An installed page ends in a seal, the fingerprint of the rest, which tells ours from an edited or foreign one.
"""

import re
import shlex
from pathlib import Path

from sess.base.files import fingerprint

PAGE = "SKILL.md"
_SOURCE = Path(__file__).parent.with_name("skills")
_SEAL = re.compile(rb"<!-- Written by `sess setup`, which leaves it alone once edited: (\w+) -->\s*\Z")


def skill_pages(program: str) -> dict[str, bytes]:
    """Each page as it is installed, by its skill's name."""
    pages = {}
    for source in sorted(_SOURCE.glob(f"*/{PAGE}")):
        body = source.read_text("utf-8").replace("{sess}", shlex.quote(program)) + "\n"
        seal = f"<!-- Written by `sess setup`, which leaves it alone once edited: {fingerprint(body)} -->\n"
        pages[source.parent.name] = (body + seal).encode()
    return pages


def is_untouched(page: bytes) -> bool:
    seal = _SEAL.search(page)
    return seal is not None and fingerprint(page[: seal.start()]) == seal[1].decode()
