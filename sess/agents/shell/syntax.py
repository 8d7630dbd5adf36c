"""Splitting a shell command line into its simple commands. It runs nothing and rejects nothing."""

import re

from msgspec import Struct, field

# Stands for a part of a word whose value only the shell knew.
UNKNOWN = "\0"

_LONGEST_LINE = 100_000  # Without its here-documents.
_MOST_HEREDOCS = 100
_MOST_COMMANDS = 1000
_LONGEST_NAME = 1000
_MOST_WORDS = 200  # From one word with braces.
# The patterns stay strings, which `re` compiles on first use: many runs of `sess` parse no command.
_HEREDOC = r"""(?<!<)<<-?[ \t]{0,9}\\?(['"]?)([A-Za-z_][\w.-]{0,60})\1"""
_HEREDOC_MARK = r"<<\x01(\d+)"
# Every closing mark is optional, so that an unclosed one costs one pass and no backtracking.
_SUBSTITUTION = r"\$\((?:[^()]+|\((?:[^()]+|\([^()]*\)?)*\)?)*\)?|`[^`]*`?"
_DOUBLE_QUOTED = rf'"(?:[^"\\$`]+|\\.|{_SUBSTITUTION}|\$)*"?'
_COMPARISON = r"\[\[ [^\]\n]{0,200}\]\]|\(\([^()\n]{0,200}\)\)"  # Here `>` redirects nothing.
_TOKEN = (
    rf"(?s)(\d?>>|&>>?|\d?>[&|]?|<<<|<<|\d?<&?)|(?!{_COMPARISON})(&&|\|[|&]?|;;?|[&\n()])|#[^\n]*|\\\n"
    rf"""|({_COMPARISON}|(?:[^\s'"\\;&|<>()`$]+|'[^']*'?|{_DOUBLE_QUOTED}|\\[^\n]|{_SUBSTITUTION}|\$)+)"""
)
_SPECIAL_CHARACTERS = frozenset("'\"\\$`*?[{")
_EXPANSION = rf"{_SUBSTITUTION}|\$\{{[^}}]*\}}?|\$[\w?@*#!$]\w*"
_WORD_PART = rf"""(?s)'[^']*'?|{_DOUBLE_QUOTED}|\\.|{_EXPANSION}|[*?\[{{]"""
_ALTERNATIVES = r"""([^{}'"\\$`]*+)\{([^{}'"\\$`,]*+,[^{}'"\\$`]*+)\}"""  # With what leads up to them.
_QUOTED_PART = rf"""(?s)\\["\\$`]|{_EXPANSION}"""


class SimpleCommand(Struct):
    """One command with its arguments, still quoted. A parenthesis is a command of its own."""

    joiner: str  # The operator before it: `;`, `&&`, `||`, `|` or `&`.
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # Where it redirects to.
    appends: bool = False
    stdin: str | None = None


def _heredoc_text(opening: str, body: str) -> str:
    """Return a here-document as the shell passes it on, but with its variables left as they are."""
    if opening.startswith("<<-"):
        body = re.sub(r"(?m)^\t+", "", body)
    if not any(quote in opening for quote in "'\"\\"):
        body = re.sub(r"\\([$`\\])", r"\1", body)
    return body


def _lift_heredocs(line: str) -> tuple[str, list[str]]:
    """Return the line with a numbered mark in place of each here-document, and their bodies."""
    bodies: list[str] = []
    position = 0
    for _ in range(_MOST_HEREDOCS):
        opening = re.compile(_HEREDOC).search(line, position)
        if not opening:
            break
        position = opening.end()
        start = line.find("\n", position)
        closing = re.compile(rf"\n[ \t]*{re.escape(opening[2])}(?=\)|\r?$)", re.MULTILINE)
        end = closing.search(line, start) if start >= 0 else None
        if end:
            bodies.append(_heredoc_text(opening[0], line[start + 1 : end.start() + 1]))
            mark = f"<<\x01{len(bodies) - 1}"
            line = line[: opening.start()] + mark + line[position:start] + line[end.end() :]
            position = opening.start() + 3
    return line, bodies


def _unrolled(commands: list[SimpleCommand]) -> list[SimpleCommand]:
    """Return the commands with each innermost `for` loop written out once for each of its words."""
    result: list[SimpleCommand] = []
    opened = None
    for command in commands:
        if len(result) > _MOST_COMMANDS:
            break
        if command.words[:1] == ["for"] and command.words[2:3] == ["in"]:
            opened = len(result)
        elif command.words[:1] == ["done"] and opened is not None:
            (_, name, _, *values), body = result[opened].words, result[opened + 1 :]
            del result[opened:]
            for value in values[: _MOST_COMMANDS // (len(body) + 1)]:
                result += [SimpleCommand(";", [f"{name}={value}"]), *body]
            opened = None
        result.append(command)
    return result


def _expand_braces(word: str) -> list[str]:
    """Return `src/{a,b}.py` as two words. Past the limit the braces stay, and make their word unknown."""
    words = [word]
    while len(word) <= _LONGEST_NAME:
        expanded = []
        for partial in words:
            braces = re.match(_ALTERNATIVES, partial)
            if not braces:
                return words
            expanded += [braces[1] + choice + partial[braces.end() :] for choice in braces[2].split(",")]
        if len(expanded) > _MOST_WORDS:
            break
        words = expanded
    return words


class Script:
    """The simple commands of a line, and the variables that its words are expanded with."""

    def __init__(self, line: str) -> None:
        line = line.replace("\x01", "")
        self._bodies: list[str] = []
        if "<<" in line:
            line, self._bodies = _lift_heredocs(line)
        self.variables: dict[str, str] = {}
        self.commands = [SimpleCommand(";")]
        redirect = ""
        for arrow, operator, word in re.findall(_TOKEN, line[:_LONGEST_LINE]):
            if word and redirect:
                self._redirect(redirect, word)
            elif word:
                self.commands[-1].words.append(word)
            elif operator:
                self._separate(operator)
            redirect = arrow
        self.commands = [command for command in self.commands if command.words or command.outputs]
        if "for" in line:
            self.commands = _unrolled(self.commands)

    def _redirect(self, arrow: str, word: str) -> None:
        command = self.commands[-1]
        joins_streams = arrow.endswith("&") and not word.strip("0123456789-")  # As in `2>&1`.
        if arrow == "<<<":
            command.stdin = self.expand(word) + "\n"
        elif arrow == "<<":
            command.stdin = self._heredoc(arrow + word)
        elif ">" in arrow and not joins_streams:
            command.outputs.append(word)
            command.appends = command.appends or ">>" in arrow

    def _separate(self, operator: str) -> None:
        last = self.commands[-1]
        joiner = {"\n": ";", ";;": ";", "|&": "|"}.get(operator, operator)
        if operator in ("(", ")"):
            self.commands += [
                SimpleCommand(last.joiner, [operator]),
                SimpleCommand(last.joiner if operator == "(" else ";"),
            ]
        elif last.words or last.outputs:
            self.commands.append(SimpleCommand(joiner))
        elif operator != "\n":
            last.joiner = joiner

    def _heredoc(self, text: str) -> str | None:
        mark = re.search(_HEREDOC_MARK, text)
        return self._bodies[int(mark[1])] if mark else None

    def _part(self, match: re.Match[str]) -> str:
        part = match[0]
        if part[0] == "'":
            return part[1:].removesuffix("'")
        if part[0] == '"':
            return re.sub(_QUOTED_PART, self._part, part[1:].removesuffix('"'))
        if part[0] == "\\":
            return part[1]
        if part.startswith("$(cat"):
            return (self._heredoc(part) or UNKNOWN).rstrip("\n")
        if part[0] == "$":
            return self.variables.get(part[1:].strip("{}"), UNKNOWN)
        return UNKNOWN if part[0] == "`" else part + UNKNOWN

    def expand_all(self, words: list[str]) -> list[str]:
        """Return the words as the program receives them."""
        if _SPECIAL_CHARACTERS.isdisjoint("".join(words)):
            return words
        expanded: list[str] = []
        for word in words:
            expanded += map(self.expand, _expand_braces(word) if "{" in word else [word])
        return expanded

    def expand(self, word: str) -> str:
        """Return `word` without its quotes. Globs and unknown variables leave `UNKNOWN` in it."""
        return word if _SPECIAL_CHARACTERS.isdisjoint(word) else re.sub(_WORD_PART, self._part, word)
