"""Making foreign text safe. Whatever comes from a transcript, a card, git or GitHub passes through here."""

import os
import re
import time
from collections.abc import Sequence

from sess.base.secrets import mask_secrets

_ESCAPE_SEQUENCE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"
# Control characters, and the invisible ones that reorder or hide what a reader sees.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
_SURROGATE = r"[\ud800-\udfff]"
_CODE_SPAN = r"(?<![`\\])(`[^`\n]+`)(?!`)"
_INLINE_MARKUP = r"[\\`*\[\]<~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|&(?=#?\w+;)"
_BLOCK_MARKUP = r"^(?:(\d+)(?=[.)](?: |$))|(?=[#>+=|-]))"
# `git@host` is an SSH remote and `icon@2x.png` is an image.
_EMAIL = r"(?<![\w.+%-])(?!git@)[\w.+%-]+@(?!\dx\.)(?:[\w-]+\.)+[A-Za-z]{2,}"
_USER = r"[\w.@-]*\w"
_ANY_HOME = (
    rf"(?:/mnt/[a-z]|/[a-z]|/var|[A-Za-z]:)?/(?:home|Users)/{_USER}|[A-Za-z]:\\+Users\\+{_USER}|/root(?=/)"
)


def plain(text: str) -> str:
    """Return `text` with nothing that a terminal would act on. Newlines and tabs stay."""
    if text.replace("\n", "").isprintable():
        return text
    text = re.sub(_ESCAPE_SEQUENCE, "", text).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(_SURROGATE, "\ufffd", re.sub(_CONTROL, "", text))


def spelled_out(text: str) -> str:
    """Return `text` with each control character written as an escape, for a command that is read whole."""
    text = text.replace("\r\n", "\n")
    return re.sub(_CONTROL, lambda match: match[0].encode("unicode_escape").decode(), text)


def safe(text: str) -> str:
    """Return `text` with no control characters, and with its secrets masked."""
    return mask_secrets(plain(text))


def scrub(text: str) -> str:
    """Return `text` with each home folder written as `~` and each e-mail address as `(e-mail)`."""
    homes = _ANY_HOME
    own_home = os.path.expanduser("~").rstrip("/")
    if own_home:
        homes = rf"{re.escape(own_home)}(?![\w-])|{homes}"
    text = re.sub(rf"(?<![\w.~-])(?:{homes})", "~", text, flags=re.ASCII)
    return re.sub(_EMAIL, "(e-mail)", text, flags=re.ASCII)


def clip(text: str, limit: int) -> str:
    """Return at most `limit` characters of `text`, cut between words where that costs little."""
    if len(text) <= limit:
        return text
    cut = text.rfind(" ", limit * 2 // 3, limit)
    if cut <= 0:
        cut = max(limit - 1, 0)
    kept = text[:cut].rstrip(" ,;:-—(")
    if kept.count("`") % 2 and kept.rfind("`") > limit // 3:
        kept = kept[: kept.rfind("`")].rstrip(" ,;:-—(")
    return kept + "…"


def one_line(text: str, limit: int | None = None) -> str:
    """Return safe text on one line. Masking comes first, since a clipped secret is no longer recognised."""
    line = " ".join(safe(text).split())
    return line if limit is None else clip(line, limit)


def markdown(text: str) -> str:
    """Return one safe line that Markdown shows as it is. Code spans stay code; nothing else is markup."""
    pieces = re.split(_CODE_SPAN, one_line(text))
    pieces[::2] = [re.sub(_INLINE_MARKUP, r"\\\g<0>", prose) for prose in pieces[::2]]
    return re.sub(_BLOCK_MARKUP, r"\1\\", "".join(pieces), count=1)


def code(text: str) -> str:
    """Return `text` as one Markdown code span, whatever backticks it holds."""
    body = safe(text).replace("\n", " ")
    fence = "`" * (max(map(len, re.findall("`+", body)), default=0) + 1)
    padding = " " if body.startswith("`") or body.endswith("`") else ""
    return f"{fence}{padding}{body}{padding}{fence}"


def slug(text: str, limit: int = 32) -> str:
    """Return the ASCII words of `text` in lower case, joined by hyphens. The result may be empty."""
    joined = "-".join(re.findall(r"[a-z0-9]+", safe(text).lower()))
    if len(joined) <= limit:
        return joined
    return joined[: limit + 1].rsplit("-", 1)[0][:limit]


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in `1 file` or `2 files`."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def listing(names: Sequence[str], limit: int = 3) -> str:
    """Return names as `a, b and c`, or past `limit` as `a, b, c and 4 more`."""
    shown = list(names[:limit])
    if len(names) > limit:
        shown.append(f"{len(names) - limit} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def timestamp(at: float) -> str:
    """Return epoch seconds as an ISO 8601 time in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def age(seconds: float) -> str:
    """Return a duration in its largest unit: `45s`, `12m`, `3h`, `2d`."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"
