"""Telling a person's own words from everything else that a client records under their name.

Clients, editors and other agents keep inventing new wrappers, so this goes by their shape and not
by their names.
"""

import re

from msgspec import Struct

from sess.agents.events import Message

_OPENING_TAG = re.compile(r"[ \t]*<(?P<name>[A-Za-z][\w-]{0,60})(?P<attributes>\s[^<>]{0,2000})?>")
_NEXT_TAG_LINE = re.compile(r"\n(?=[ \t]*<[A-Za-z])")
_ANY_TAG = re.compile(r"</?[A-Za-z][^<>]{0,2000}>")
_SENDER = re.compile(r"\s(?:from|sender|source|\w+_id)=")
# An editor puts its context, attachments or review guidelines above a heading like this one.
_REQUEST_HEADING = re.compile(r"^#{1,3} My request(?: for [\w ]{1,30})?:", re.MULTILINE)
# A harness labels the fields of its prompt, each on a line of its own.
_OPENING_LABELS = re.compile(r"\A(?:(?:\[\[ ## \w+ ## \]\]|@\[\w+\]:)\n+)+")
# A client hands over an approved plan as one line that introduces a Markdown document.
_PLAN_HANDOVER = re.compile(r"[^\n]{0,40}implement (?:this|the following) plan:\s*\n", re.IGNORECASE)


def _is_compound(tag: str) -> bool:
    """Programs name their tags like `system-reminder`. HTML and people mostly use single words."""
    return "-" in tag or "_" in tag


class _Piece(Struct, frozen=True):
    """A tagged block, or the prose between two."""

    text: str
    tag: str = ""
    attributes: str = ""
    body: str = ""

    @property
    def is_paste(self) -> bool:
        return self.tag.startswith("pasted")

    @property
    def is_wrapper(self) -> bool:
        return _is_compound(self.tag) and not self.is_paste


def _split(content: str) -> list[_Piece]:
    """Return the content's pieces in order. A block opens at the start of a line, or after another."""
    pieces = []
    unclosed = set()
    prose_start = position = 0
    while True:
        opening = _OPENING_TAG.match(content, position)
        if opening and opening["name"] not in unclosed:
            closing = re.compile(rf"</{opening['name']}(?: [^<>]*)?>").search(content, opening.end())
            if closing:
                body = content[opening.end() : closing.start()]
                block = content[position : closing.end()]
                pieces.append(_Piece(content[prose_start:position]))
                pieces.append(_Piece(block, opening["name"], opening["attributes"] or "", body))
                prose_start = position = closing.end()
                continue
            unclosed.add(opening["name"])
        next_line = _NEXT_TAG_LINE.search(content, position)
        if next_line is None:
            return [*pieces, _Piece(content[prose_start:])]
        position = next_line.end()


def relayed(content: str) -> Message:
    """Return a message from another agent or a program. Its text is the longest stretch between its tags."""
    return Message(max(_ANY_TAG.split(content), key=len).strip(), "relayed", typed="")


def is_plan_handover(text: str) -> bool:
    return bool(_PLAN_HANDOVER.match(text))


def _block_from_sender(pieces: list[_Piece]) -> _Piece | None:
    """Return the first block if it names a sender, and at most a line of banner stands above it."""
    if len(pieces) < 2 or not _SENDER.search(pieces[1].attributes):
        return None
    banner = pieces[0].text.strip()
    return pieces[1] if "\n" not in banner else None


def _without_wrappers(pieces: list[_Piece]) -> list[_Piece]:
    """Return the pieces less the wrappers at both ends. One that the person introduces with a colon stays."""
    kept = [index for index, piece in enumerate(pieces) if piece.text.strip() and not piece.is_wrapper]
    if not kept:
        return []
    first, last = kept[0], kept[-1]
    if pieces[last].text.rstrip().endswith(":"):
        last += 1
    return pieces[first : last + 1]


def read_message(content: str, *, by_person: bool = False) -> Message:
    """Return what a message says and who said it. `by_person` is set where the client vouches for that."""
    content = _OPENING_LABELS.sub("", content.strip())
    pieces = _split(content)
    opening = _OPENING_TAG.match(pieces[0].text)
    if opening and _is_compound(opening["name"]) and not by_person:  # A wrapper that is never closed.
        return Message("")
    block = None if by_person else _block_from_sender(pieces)
    if block:
        return relayed(block.body)
    own = _without_wrappers(pieces)
    if not own and len(pieces) > 1:
        if pieces[1].body.lstrip().startswith("<"):  # Tags within tags are a program's report.
            return relayed(content)
        return Message(content, typed="") if by_person else Message("")

    text = "".join(piece.body if piece.is_paste else piece.text for piece in own).strip()
    if text.startswith("#") and _REQUEST_HEADING.search(text):
        return read_message(_REQUEST_HEADING.split(text)[-1], by_person=by_person)
    if is_plan_handover(text):
        return Message(text, typed="")
    if not any(piece.tag for piece in own):
        return Message(text)
    return Message(text, typed="\n\n".join(piece.text for piece in own if not piece.tag).strip())
