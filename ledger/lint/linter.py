"""Running the rules on a set of files. One broken file never stops the others."""

from collections.abc import Iterator, Sequence

from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.notices import report_progress, warn
from sess.base.state import Store
from sess.base.text import one_line
from sess.ledger.lint.base import read_base
from sess.ledger.lint.checks.content import conflict_lines
from sess.ledger.lint.files import LintedFile, LintRun, Problem
from sess.ledger.lint.rules import EVERY_FILE, RULES, UNREADABLE, Finding, Rule
from sess.ledger.lint.targets import Project, Target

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


def _problems(file: LintedFile) -> Iterator[tuple[Rule, Problem]]:
    try:
        has_conflict = bool(conflict_lines(file.text))
        for rule in RULES:
            # In a file with a conflict, whatever else looks wrong may be an effect of the markers.
            if rule.check and file.kind in rule.kinds and (rule.kinds == EVERY_FILE or not has_conflict):
                for problem in rule.check(file):
                    yield rule, problem
    except SessError as error:
        yield UNREADABLE, Problem(1, str(error).replace(f"{file.run.project.root}/", ""))


def lint(
    project: Project, targets: Sequence[Target], base: str | None = None, *, no_carries: bool = False
) -> list[Finding]:
    """Return the findings, in the order of `targets` and then by line."""
    card_paths = [target.path for target in targets if target.kind == "card"]
    run = LintRun(project, targets, read_base(project.git, base, card_paths) if base else None)
    levels = _levels(project.settings)
    if no_carries:
        levels["S108"] = "error"
    findings = []
    for done, target in enumerate(targets):
        report_progress("Linting", done / len(targets))
        problems = list(_problems(run.file(target)))
        problems.sort(key=lambda pair: (pair[1].line, pair[1].column, pair[0].code))
        for rule, problem in problems:
            if levels[rule.code] != "off":
                message = one_line(problem.message, _MESSAGE_LIMIT)
                findings.append(
                    Finding(target.path, problem.line, problem.column, rule, levels[rule.code], message)
                )
    if Store().home.exists():  # Where `sess` only lints, as in CI, it leaves nothing behind.
        run.texts.save()
    return findings
