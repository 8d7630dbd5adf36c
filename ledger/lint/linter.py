"""Running every check on a set of files. One broken file never stops the others."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from sess.base.errors import SessError, UsageError
from sess.base.files import decode
from sess.base.notices import warn
from sess.base.progress import report_progress
from sess.base.text import age, one_line
from sess.cards.counter import HighWater, find_high_water
from sess.cards.folder import card_files, card_path, readme_path
from sess.cards.grammar import Outline, card_from, outline
from sess.cards.ids import mentions
from sess.ledger.files.header import FormatError, Header, find_header, header_from, raw_value
from sess.ledger.files.index import split_name
from sess.ledger.files.parse import HANDOVER_SLOTS, Document, parse_body
from sess.ledger.files.regions import checked_scan
from sess.ledger.lint import card_checks, content, pointers, stored_checks
from sess.ledger.lint.rules import Finding, Problem, Rule
from sess.ledger.lint.targets import Project, Target, read_target
from sess.ledger.workspace import CARRY_FOLDER
from sess.repo.history import file_versions, fork_point, last_committed

_DAY = 24 * 60 * 60


def last_touched(project: Project, path: str) -> float:
    """For a carry that does not say: its last commit, since a checkout resets file times."""
    return (project.git and last_committed(project.git, path)) or (project.root / path).stat().st_mtime


def _levels(project: Project) -> dict[Rule, str]:
    by_name = {name: rule for rule in Rule for name in (rule.code.lower(), rule.label)}
    levels: dict[Rule, str] = {rule: rule.level for rule in Rule}
    for name, level in project.settings.lint_rules:
        if rule := by_name.get("-".join(name.lower().replace("_", " ").split())):
            levels[rule] = level
        else:
            warn(f"`{name}` under [lint.rules] is not a rule. `sess lint --rules` lists them.")
    return levels


def _at_base(project: Project, targets: Sequence[Target], base: str) -> dict[str, str]:
    commit = project.git and fork_point(project.git, base)
    if not project.git or not commit:
        raise UsageError(
            f"--base {base} is not a commit here.",
            "Check its name, or fetch it: CI clones are often shallow.",
        )
    cards = [
        (commit, target.path)
        for target in targets
        if target.kind == "card" and not os.path.isabs(target.path)
    ]
    texts = {}
    for (_, path), data in file_versions(project.git, cards).items():
        with suppress(SessError):
            texts[path] = decode(data, path).text
    return texts


class _Linter:
    """Reads each file once, however many checks need it."""

    def __init__(self, project: Project, targets: Sequence[Target], base: str | None) -> None:
        self._project, self._base = project, base or ""
        self._before = _at_base(project, targets, base) if base else {}
        folders = {target.folder for target in targets if target.kind == "card"}
        self._card_folders = sorted({project.settings.cards_dir, *folders})
        self._text, self._outline = cache(self._read), cache(self._read_outline)
        self._duplicates, self._high_water = cache(self._find_duplicates), cache(self._read_high_water)
        self._card_paths = cache(self._list_cards)

    def _read(self, path: str) -> str:
        file = read_target(self._project, path)
        if file is None:
            raise SessError(f"{path} is a link to nothing.", "Delete it, or restore its target.")
        return file.text

    def _read_outline(self, path: str) -> Outline:
        try:
            return outline(self._text(path))
        except SessError:
            return outline("")  # It is reported when it is linted itself.

    def _list_cards(self, folder: str) -> list[str]:
        return [card_path(folder, file.path) for file in card_files(self._project.root / folder, ".")]

    def _find_duplicates(self, folder: str) -> Mapping[str, Problem]:
        return card_checks.duplicates({path: self._outline(path) for path in self._card_paths(folder)})

    def _read_high_water(self, folder: str) -> HighWater | None:
        with suppress(SessError):
            if name := readme_path(self._project.root / folder, "."):
                return find_high_water(self._text(card_path(folder, name)))
        return None

    def problems(self, target: Target) -> Iterator[Problem]:
        try:
            text = self._text(target.path)
            yield from content.secrets(text)
            if conflicts := list(content.conflicts(text)):
                yield from conflicts  # Whatever else looks wrong may be an effect of these.
            elif target.kind == "card":
                yield from self._card(target, text)
            elif target.kind == "carry":
                yield from self._carry(target, text)
            elif target.kind == "handover":
                yield from self._handover(target, text)
        except FormatError as error:
            message = f"{error.problem[0].upper()}{error.problem[1:]}. {error.hint}"
            yield Problem(Rule.BAD_FRONTMATTER, error.line, message)
        except SessError as error:
            yield Problem(Rule.UNREADABLE, 1, str(error).replace(f"{self._project.root}/", ""))

    def _card(self, target: Target, text: str) -> Iterator[Problem]:
        parts = self._outline(target.path)
        yield from card_checks.grammar(parts, target.path, text)
        yield from content.broken_links(text, self._project.root, target.folder)
        if duplicate := self._duplicates(target.folder).get(target.path):
            yield duplicate
        if high_water := self._high_water(target.folder):
            yield from card_checks.above_high_water(parts, target.path, high_water)
        if target.path in self._before:
            yield from card_checks.rewritten(text, self._before[target.path], self._base)

    def _known_cards(self) -> dict[str, str]:
        paths = (path for folder in self._card_folders for path in self._card_paths(folder))
        return {card_checks.file_id(path): path for path in paths}

    def _references(self, target: Target, document: Document, cards_line: int) -> Iterator[Problem]:
        if target.folder.endswith(".example"):
            return  # A sample describes some other project.
        root = self._project.root
        yield from pointers.missing_cards(document, cards_line, self._known_cards())
        yield from pointers.missing_reading(document, root, target.folder)
        yield from content.broken_links(document.body, root, target.folder, document.sections[0].line)

    def _carry(self, target: Target, text: str) -> Iterator[Problem]:
        document, lines, problems = stored_checks.frontmatter(text, target.path, "carry")
        yield from problems
        if document.header:
            yield from stored_checks.session_in_name(
                target.path, document.header.session, lines.get("session", 1)
            )
        elif not problems:
            rename = "" if split_name(target.path)[1] else "End its name with the session's short id. "
            yield Problem(
                Rule.NO_FRONTMATTER, 1, f"The carry has no frontmatter. {rename}Run `sess lint --fix`."
            )
        yield from stored_checks.slots(document, stored_checks.carry_slots(document))
        yield from self._references(target, document, lines.get("cards", 1))
        known, cited = self._known_cards(), {each.id for each in mentions(text)}
        named = [each for each in known if each in cited]
        yield from pointers.restatements(
            document, (card_from(self._outline(known[each]), each, known[each]) for each in named)
        )
        # A carry anywhere else is a sample or an archive, and is not waiting to be resumed.
        if target.folder == CARRY_FOLDER:
            yield from self._staleness(target, document.header, lines.get("updated", 1))

    def _staleness(self, target: Target, header: Header | None, line: int) -> Iterator[Problem]:
        idle = time.time() - ((header and header.written_at) or last_touched(self._project, target.path))
        if idle > self._project.settings.lint_stale_days * _DAY:
            message = f"The carry has been idle for {age(idle)}. Take it with `sess resume`, or delete it."
            yield Problem(Rule.STALE_CARRY, line, message)

    def _handover(self, target: Target, text: str) -> Iterator[Problem]:
        """What a person wrote around the regions is theirs, in any layout."""
        layout = checked_scan(text, target.path)
        for line in layout.damaged:
            message = (
                "This region marker is unreadable or has lost its partner. Restore it, or delete the region."
            )
            yield Problem(Rule.BAD_FRONTMATTER, line, message)
        documents = []
        block = find_header(text)
        if (
            (raw_value(block, "sess") or raw_value(block, "kind") == "handover")
            if block
            else re.match(r"---\s+sess:", text)
        ):
            document, lines, problems = stored_checks.frontmatter(text, target.path, "handover")
            yield from problems
            documents = [] if layout.regions else [(document, lines.get("cards", 1))]
        for region in layout.regions:
            yield from stored_checks.keys(region.fields, "handover", {}, region.line)
            header = header_from(region.fields, target.path)
            documents.append((parse_body(region.body, header, region.line + 1), region.line))
        for document, cards_line in documents:
            yield from stored_checks.slots(document, HANDOVER_SLOTS)
            yield from self._references(target, document, cards_line)


def lint(project: Project, targets: Sequence[Target], base: str | None = None) -> list[Finding]:
    linter, levels = _Linter(project, targets, base), _levels(project)
    findings = []
    for done, target in enumerate(targets):
        report_progress("Linting", done / len(targets))
        problems = sorted(linter.problems(target), key=lambda each: (each.line, each.column, each.rule.code))
        findings += [
            Finding(
                target.path, each.line, each.column, each.rule, levels[each.rule], one_line(each.message, 600)
            )
            for each in problems
            if levels[each.rule] != "off"
        ]
    return findings
