"""Reading the hook's untyped JSON. A value of the wrong type is empty, so that no event is lost to one."""

import json

Fields = dict[str, object]

TEXT_LIMIT = 600
_MASKED_LIMIT = 16 * TEXT_LIMIT  # Masking comes before clipping, as half a secret is not recognised.
_SECRET_CUES = ("passw", "secret", "token=", "key=", "private key", "bearer ")


def parse(data: bytes) -> Fields:
    """Return the JSON object in `data`, or an empty one if it holds anything else."""
    try:
        value = json.loads(data.decode("utf-8", "replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def dump(fields: Fields) -> bytes:
    """Return `fields` as one line of compact ASCII JSON."""
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def text(fields: Fields, *keys: str) -> str:
    """Return the value of the first of `keys` that holds text, or an empty string."""
    for value in map(fields.get, keys):
        if isinstance(value, str) and value:
            return value
    return ""


def number(fields: Fields, key: str) -> int:
    value = fields.get(key)
    return value if isinstance(value, int) else 0


def real_number(fields: Fields, key: str) -> float:
    value = fields.get(key)
    return value if isinstance(value, int | float) else 0


def table(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    return value if isinstance(value, dict) else {}


def tables(fields: Fields, key: str) -> list[Fields]:
    value = fields.get(key)
    if not isinstance(value, list):
        return []
    return [entry for entry in value if isinstance(entry, dict)]


def _masked(words: str) -> str:
    """The rules take longer to load than the rest of the hook, so plain text skips them.

    What this lets into the private state folder is masked again as it is read.
    """
    long_words = "".join(word for word in words.replace("/", " ").split() if len(word) >= 20)
    has_url_with_user = "://" in words and "@" in words
    has_cue = has_url_with_user or any(cue in words.lower() for cue in _SECRET_CUES)
    if not has_cue and not any(map(str.isdigit, long_words)):
        return words
    from sess.base.secrets import mask_secrets

    return mask_secrets(words)


def opening(words: str, limit: int = TEXT_LIMIT) -> str:
    """Return the start of `words`, masked."""
    return _masked(words[:_MASKED_LIMIT])[:limit]


def ending(words: str) -> str:
    """Return the end of `words`, masked."""
    return _masked(words.rstrip()[-_MASKED_LIMIT:])[-TEXT_LIMIT:]
