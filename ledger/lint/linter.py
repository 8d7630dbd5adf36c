"""Running the rules on a project's files, and making the repairs that need no judgment."""

from collections.abc import Sequence

from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.files import TextFile, inside, locked, read_text, write_atomic
from sess.base.frontmatter import dump_frontmatter
from sess.base.notices import report_progress, warn
from sess.base.state import Store
from sess.base.text import one_line, timestamp
from sess.cards.counter import raised
from sess.ledger.files.header import FORMAT
from sess.ledger.files.index import split_name
from sess.ledger.lint.checks.cards import counter_of
from sess.ledger.lint.checks.content import conflict_lines
from sess.ledger.lint.files import LintedFile, Project
from sess.ledger.lint.rules import EVERY_FILE, RULES, Finding

_MESSAGE_LIMIT = 600


def _levels(settings: Settings) -> dict[str, str]:
    """Return each rule's level by its code, as `[lint.rules]` sets it."""
    codes = {name: rule.code for rule in RULES for name in (rule.code.lower(), rule.name)}
    levels: dict[str, str] = {rule.code: rule.level for rule in RULES}
    for name, level in settings.lint_rules:
        if code := codes.get("-".join(name.lower().replace("_", " ").split())):
            levels[code] = level
        else:
            warn(f"`{name}` under [lint.rules] is not a rule. `sess lint --rules` lists them.")
    return levels


def lint(project: Project, *, no_carries: bool = False) -> list[Finding]:
    """Return the findings, by path and then by line."""
    levels = _levels(project.settings)
    if no_carries:
        levels["S108"] = "error"
    rules = [rule for rule in RULES if levels[rule.code] != "off"]
    basic_rules = [rule for rule in rules if rule.kinds == EVERY_FILE]
    findings = []
    for done, (path, kind) in enumerate(project.targets.items()):
        report_progress("Linting", done / len(project.targets))
        file = project.file(path, kind)
        # In a file with a conflict, whatever else looks wrong may be an effect of the markers.
        is_broken = file.error or conflict_lines(file.text)
        for rule in basic_rules if is_broken else rules:
            if kind in rule.kinds:
                for line, message, column in rule.check(file):
                    message = one_line(message, _MESSAGE_LIMIT)
                    findings.append(Finding(path, line, column, rule, levels[rule.code], message))
    if Store().home.exists():  # Where `sess` only lints, as in CI, it leaves nothing behind.
        project.reader.save()
    return sorted(findings, key=lambda finding: (finding.path, finding.line, finding.column))


def _with_frontmatter(carry: LintedFile, file: TextFile) -> str:
    """Return the text of a hand-written carry below frontmatter, if its name gives its session."""
    _, session = split_name(carry.path)
    if not session or not file.raw.strip():
        return file.raw
    updated = timestamp(carry.last_touched())  # Not now, so that a stale carry stays stale.
    block = dump_frontmatter({"sess": FORMAT, "kind": "carry", "session": session, "updated": updated})
    return file.localise(f"{block}\n") + file.raw


def _repair(linted: LintedFile) -> str | None:
    """Raise the README's mark to a card's ID, or give a carry frontmatter. Return the path that changed."""
    path = linted.path
    if linted.kind == "card":
        path, _ = counter_of(linted.project, linted.folder)
    location = inside(linted.project.root, path)
    file = read_text(location) or TextFile()
    raw = raised(file.raw, linted.card.id) if linted.kind == "card" else _with_frontmatter(linted, file)
    if raw == file.raw:
        return None
    write_atomic(location, file.encode(raw))
    return path


def fix(project: Project, findings: Sequence[Finding]) -> list[str]:
    """Return the paths that were repaired. A repair only adds, and none touches a card."""
    changed = set()
    with locked(project.root):
        # The highest number comes first, which leaves the other cards of its type nothing to write.
        for finding in reversed(findings):
            try:
                if finding.rule.name in ("above-high-water", "no-frontmatter"):
                    changed.add(_repair(project.file(finding.path, project.targets[finding.path])))
            except SessError as error:
                warn(f"{finding.path} was not fixed. {error}")
    return sorted(filter(None, changed))
