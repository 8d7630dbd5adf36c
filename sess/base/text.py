"""Making foreign text safe. Whatever comes from a transcript, a card, git or GitHub passes through here."""

import re
import string
from collections.abc import Sequence

from sess.base.secrets import mask_secrets

_ESCAPE_SEQUENCE = re.compile(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)")
# Control characters, and the invisible ones that reorder or hide what a reader sees.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CODE_SPAN = re.compile(r"(?<![`\\])(`[^`\n]+`)(?!`)")
_INLINE_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|&(?=#?\w+;)")
_BLOCK_MARKUP = re.compile(r"^(?:(\d+)(?=[.)](?: |$))|(?=[#>+=|-]))")
_MARKDOWN_ESCAPE = re.compile(rf"\\([{re.escape(string.punctuation)}])|(?<!`)(`+)(?!`).+?(?<!`)\2(?!`)")


def plain(text: str) -> str:
    """`text` with nothing that a terminal would act on. Newlines and tabs stay."""
    if text.isprintable():
        return text
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("", text))


def spelled_out(text: str) -> str:
    """With each control character written as its escape, for a command that must be read whole."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def safe(text: str) -> str:
    """Plain, and with secrets masked."""
    return mask_secrets(plain(text))


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where that costs little."""
    if len(text) <= limit:
        return text
    cut = text.rfind(" ", limit * 2 // 3, limit)
    kept = text[: cut if cut > 0 else max(limit - 1, 0)].rstrip(" ,;:-—(")
    if kept.count("`") % 2 and kept.rfind("`") > limit // 3:
        kept = kept[: kept.rfind("`")].rstrip(" ,;:-—(")
    return kept + "…"


def one_line(text: str, limit: int | None = None) -> str:
    """Safe text on a single line. Masking comes first, since a clipped secret is no longer recognised."""
    line = " ".join(safe(text).split())
    return line if limit is None else clip(line, limit)


def markdown(text: str) -> str:
    """One safe line that Markdown shows as it is. Code spans stay code; nothing else is markup."""
    pieces = _CODE_SPAN.split(one_line(text))
    pieces[::2] = [_INLINE_MARKUP.sub(r"\\\g<0>", prose) for prose in pieces[::2]]
    return _BLOCK_MARKUP.sub(r"\1\\", "".join(pieces), count=1)


def unmarkdown(text: str) -> str:
    """The inverse of `markdown`: drops backslash escapes outside code spans."""
    return _MARKDOWN_ESCAPE.sub(lambda match: match[1] or match[0], text)


def code(text: str) -> str:
    """`text` as one Markdown code span, whatever backticks it holds."""
    body = safe(text).replace("\n", " ")
    fence = "`" * (max(map(len, re.findall("`+", body)), default=0) + 1)
    padding = " " if body.startswith("`") or body.endswith("`") else ""
    return f"{fence}{padding}{body}{padding}{fence}"


def slug(text: str, limit: int = 32) -> str:
    """Lower-case ASCII words joined by hyphens, for a file name. May be empty."""
    joined = "-".join(re.findall(r"[a-z0-9]+", safe(text).lower()))
    return joined if len(joined) <= limit else joined[: limit + 1].rsplit("-", 1)[0][:limit]


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 file`, `2 files`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], limit: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    shown = [*names[:limit], f"{len(names) - limit} more"] if len(names) > limit else list(names)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def age(seconds: float) -> str:
    """A duration in its largest unit: `45s`, `12m`, `3h`, `2d`."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"
