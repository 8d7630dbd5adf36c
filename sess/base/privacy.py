"""Removing personal details from text that will be committed."""

import os
import re

# `git@host` is an SSH remote and `icon@2x.png` is an image.
_EMAIL = re.compile(r"(?<![\w.+%-])(?!git@)[\w.+%-]+@(?!\dx\.)(?:[\w-]+\.)+[A-Za-z]{2,}", re.ASCII)
_NAME = r"[\w.@-]*\w"
_ANY_HOME = (
    rf"(?:/mnt/[a-z]|/[a-z]|/var|[A-Za-z]:)?/(?:home|Users)/{_NAME}|[A-Za-z]:\\+Users\\+{_NAME}|/root(?=/)"
)


def scrub(text: str) -> str:
    """Return `text` with each home folder written as `~` and each e-mail address as `(e-mail)`."""
    homes = _ANY_HOME
    own_home = os.path.expanduser("~").rstrip("/")
    if own_home:
        homes = rf"{re.escape(own_home)}(?![\w-])|{homes}"
    text = re.sub(rf"(?<![\w.~-])(?:{homes})", "~", text, flags=re.ASCII)
    return _EMAIL.sub("(e-mail)", text)
