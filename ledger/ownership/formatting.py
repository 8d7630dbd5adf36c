"""Telling a formatter's changes from all others.

A formatter may change white space that carries no meaning, quote style, trailing commas, semicolons,
wrapping brackets and the order of imports. Two versions are compared by their tokens without those.
"""

import posixpath
import re
from collections.abc import Sequence
from itertools import chain

from msgspec import Struct

from sess.ledger.ownership.contents import is_text
from sess.repo.hunks import Hunk, Lines, apply_hunks, diff, has_words

# In every other kind of file, indentation and line breaks are taken to carry meaning.
_FREE_FORM = (
    r"\.(?:[cm]?[jt]sx?|jsonc?|go|rs|java|kts?|[ch](?:pp|xx)?|cc|cs|s?css|less|html|vue|svelte|astro|php"
    r"|rb|sh|swift|dart|tf|toml|sql|lua|exs?|zig|scala|proto|graphql|xml)"
)
_LONG_STRING = r'"""(?s:.*?)"""' r"|'''(?s:.*?)'''|`[^`]*`"
_STRING = r'"(?:[^"\\\n]|\\.)*"' r"|'(?:[^'\\\n]|\\.)*'"
_CODE = rf"(?P<long>{_LONG_STRING})|(?P<string>{_STRING})|\w+|=>|\|\||[=!<>]==?|\S"
_FREE_FORM_TOKEN = rf"(?P<comment>//.*)|{_CODE}"
_INDENTED_TOKEN = rf"(?P<comment>#.*)|{_CODE}"
_IMPORT = r"(?m)^(?:from \S+ import|import|(?:pub )?use|#include) [^\n({]*(?:[({][^)}]*[)}])?.*"
_IMPORTED_FROM = r"""\bfrom ['"]?([^\s'";]+)"""
_IMPORTED_NAME = r"[\w.:/@*-]+(?: as \w+)?"

# For some kinds of file, what a formatter respells besides: each pattern with its plain form.
_RESPELLINGS = (
    (r"\.[cm]?[jt]sx?", r"""([{,]\s*)["'](\w+)["']:""", r"\1\2:"),  # The quotes of a key.
    (r"\.[cm]?[jt]sx?", r"""\{["'] ["']\}""", " "),  # A space in JSX.
    (r"\.[cm]?tsx?", r"([=:(<]\s*)\|", r"\1"),  # The bar before a wrapped union.
    (r"\.[jt]sx", r"&&(?= *\(?\s*<)", "=>"),  # JSX is wrapped in brackets after `&&`, as after an arrow.
    (r"\.pyi?", r"(?m)[ \t]+$", ""),  # In a docstring too.
    (r"\.mdx?", r"(?m)^( *)[*+] ", r"\1- "),
    (r"\.mdx?", r"\*", "_"),
    (r"\.mdx?", r"(\|[ :]*)-+", r"\1-"),  # The rule under a table's header.
)

_CLOSERS = (")", "]", "}")
_BEFORE_A_TUPLE = ("=", "return", "import", "with", "yield")
_BEFORE_A_CONDITION = ("if", "elif", "while", "assert")
_BEFORE_AN_EXPRESSION = (*_BEFORE_A_TUPLE, *_BEFORE_A_CONDITION, "(", "[", ",", ":", "?", "=>", "||")
_AFTER_AN_EXPRESSION = (*_CLOSERS, ",", ":", ";", "=>", "||")
_LOOSER_THAN_OR = {"?", "=", "=>", ","}
_MOST_HUNKS_TOGETHER = 20
_MOST_WRAPPED_LINES = 50


class _Token(Struct, frozen=True):
    text: str
    line: int


class _Form(Struct, frozen=True):
    """What each line of a file holds, apart from its formatting."""

    tokens: list[list[str]]
    imports: list[set[str]]

    def of(self, start: int, end: int | None) -> tuple[list[str], set[str]]:
        return list(chain(*self.tokens[start:end])), set().union(*self.imports[start:end])


def _tokenize(text: str, pattern: str) -> list[_Token]:
    tokens = []
    line = position = 0
    for match in re.finditer(pattern, text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if match["long"]:
            for offset, part in enumerate(match[0].replace("'''", '"""').split("\n")):
                tokens.append(_Token(f"`{part}", line + offset))
        elif match["string"] and "$" not in match[0]:  # A shell expands that in one kind of quotes only.
            tokens.append(_Token('"' + match[0][1:-1].replace("\\'", "'").replace('\\"', '"'), line))
        elif match["comment"]:
            tokens.append(_Token("".join(match[0].split()), line))
        else:
            tokens.append(_Token(match[0], line))
    return tokens


def _only_wraps(tokens: Sequence[_Token], opening: int, closing: int, before: str) -> bool:
    """Return whether parentheses hold a whole expression, or spell out the precedence of `(a && b) || c`."""
    after = tokens[closing + 1] if closing + 1 < len(tokens) else _Token(";", 0)
    inside = [token.text for token in tokens[opening + 1 : closing]]
    is_beside_or = "||" in (before, after.text)
    if not inside or (is_beside_or and _LOOSER_THAN_OR.intersection(inside)):
        return False
    starts_statement = after.line > tokens[closing].line and after.text[0] not in "+-*/%&|^<>=.?(["
    return starts_statement or after.text in _AFTER_AN_EXPRESSION


def _optional_punctuation(tokens: Sequence[_Token]) -> tuple[set[int], set[int]]:
    """Return the indexes of the tokens that a formatter may drop, and of those inside brackets."""
    optional: set[int] = set()
    bracketed: set[int] = set()
    open_brackets: list[tuple[int, list[int]]] = []  # Each with the commas directly inside it.
    for index, token in enumerate(tokens):
        if token.text in ("(", "[", "{"):
            open_brackets.append((index, []))
        elif token.text == "," and open_brackets:
            open_brackets[-1][1].append(index)
        elif token.text == ";":
            optional.add(index)
        elif token.text in _CLOSERS and open_brackets:
            opening, commas = open_brackets.pop()
            bracketed.update(range(opening + 1, index + 1))
            before = tokens[opening - 1].text if opening else ""
            is_grouping = tokens[opening].text == "(" and before in _BEFORE_AN_EXPRESSION
            is_tuple_of_one = is_grouping and len(commas) == 1  # As in `(1,)`.
            if index - 1 in commas and not is_tuple_of_one:
                optional.add(index - 1)
            may_go = is_grouping and (not commas or before in _BEFORE_A_TUPLE)
            if may_go and _only_wraps(tokens, opening, index, before):
                optional.update((opening, index))
    return optional, bracketed


def _take_imports(text: str, imports: list[set[str]]) -> str:
    """Note what each import statement imports, and return the text with those statements blanked."""

    def take(statement: re.Match[str]) -> str:
        source = re.search(_IMPORTED_FROM, statement[0])
        module = source[1] if source else ""
        first_line = text.count("\n", 0, statement.start())
        lines = statement[0].split("\n")
        for offset, line in enumerate(lines):
            imports[first_line + offset] |= {f"{module} {name}" for name in re.findall(_IMPORTED_NAME, line)}
        return "\n" * (len(lines) - 1)

    return re.sub(_IMPORT, take, text)


def _form(path: str, lines: Lines) -> _Form:
    suffix = posixpath.splitext(path)[1]
    is_free_form = bool(re.fullmatch(_FREE_FORM, suffix))
    form = _Form([[] for _ in lines], [set() for _ in lines])
    text = "".join(lines)
    for suffixes, pattern, plain in _RESPELLINGS:
        if re.fullmatch(suffixes, suffix):
            text = re.sub(pattern, plain, text)
    if is_free_form or suffix in (".py", ".pyi"):
        text = _take_imports(text, form.imports)
    tokens = _tokenize(text, _FREE_FORM_TOKEN if is_free_form else _INDENTED_TOKEN)
    optional, bracketed = _optional_punctuation(tokens)
    indents = [0]
    for index, token in enumerate(tokens):
        starts_line = index == 0 or tokens[index - 1].line < token.line
        if starts_line and not is_free_form and index not in bracketed:
            # The depth carries the meaning, and the width of each level does not.
            indent = len(lines[token.line]) - len(lines[token.line].lstrip())
            indents = [*(outer for outer in indents if outer < indent), indent]
            form.tokens[token.line].append(f"\n{len(indents)}")
        if index not in optional:
            form.tokens[token.line].append(token.text)
    return form


def _without_added_lines(hunk: Hunk, old: _Form, new: _Form) -> list[Hunk]:
    """Return the part of a hunk that only reformats, where the rest is new lines above or below that."""
    meaning = old.of(hunk.start, hunk.end)
    if not any(meaning):
        return []
    for size in range(1, min(len(hunk.lines), _MOST_WRAPPED_LINES)):
        if new.of(hunk.new_start, hunk.new_start + size) == meaning:
            return [hunk._replace(lines=hunk.lines[:size])]
        if new.of(hunk.new_end - size, hunk.new_end) == meaning:
            return [hunk._replace(lines=hunk.lines[-size:])]
    return []


def _formatting_hunks(hunks: Sequence[Hunk], old: _Form, new: _Form) -> list[Hunk]:
    """A moved import or a rewrapped statement spans several hunks, so runs of them are compared too."""
    found: list[Hunk] = []
    first = 0
    while first < len(hunks):
        for last in range(first, min(first + _MOST_HUNKS_TOGETHER, len(hunks))):
            opening, closing = hunks[first], hunks[last]
            if old.of(opening.start, closing.end) == new.of(opening.new_start, closing.new_end):
                found += hunks[first : last + 1]
                first = last
                break
        else:
            found += _without_added_lines(hunks[first], old, new)
        first += 1
    return found


def take_formatting(path: str, old: Lines, new: Lines) -> Lines:
    """Return `old` with those of its differences from `new` that are only formatting."""
    if old == new or not is_text(old) or not is_text(new):
        return old
    old_form, new_form = _form(path, old), _form(path, new)
    meaning = old_form.of(0, None)
    if meaning == new_form.of(0, None):
        return new
    formatted = apply_hunks(old, _formatting_hunks(diff(old, new), old_form, new_form))
    if formatted == old:
        return old
    # Half of a re-indented block, or one bracket of a pair, would change the meaning.
    return formatted if _form(path, formatted).of(0, None) == meaning else old


def take_own_formatting(path: str, head: Lines, old: Lines, new: Lines) -> Lines:
    """Return `old` with the formatting that `new` gives to those of its lines that `head` lacks."""
    if old == new:
        return old
    spans = [Hunk(hunk.new_start, hunk.new_end, ()) for hunk in diff(head, old)]
    own_lines = {index for span in spans for index in range(span.start, span.end)}
    hunks = []
    for hunk in diff(old, new):
        replaced = {index for index in range(hunk.start, hunk.end) if has_words(old[index])}
        if replaced <= own_lines and any(map(hunk.touches, spans)):
            hunks.append(hunk)
    return take_formatting(path, old, apply_hunks(old, hunks))
