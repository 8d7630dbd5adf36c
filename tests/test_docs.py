"""The docs say what the program does. `make docs` sets UPDATE_DOCS, which rewrites what is stale."""

import os
import re
import shlex
from itertools import groupby, takewhile
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from scripts.picture import open_board, open_pick, picture
from scripts.reference import contexts, reference
from sess.cli.demo import build_playground
from tests.support.sandbox import PROJECT

UPDATE = bool(os.environ.get("UPDATE_DOCS"))
PAGES = ["README.md", *sorted(str(path.relative_to(PROJECT)) for path in PROJECT.glob("docs/**/*.md"))]
SKILLS = sorted(str(path.relative_to(PROJECT)) for path in PROJECT.glob("sess/agents/skills/*/SKILL.md"))
CONTEXTS = {context.command_path: context for context in contexts()}


def assert_current(name, fresh):
    if UPDATE:
        (PROJECT / name).write_text(fresh)
    assert (PROJECT / name).read_text() == fresh, f"{name} is stale: run `make docs`"


@pytest.fixture
def playground(sandbox):
    """Where to run a command so that it finds the session of `sess demo`."""
    project = build_playground(sandbox.home)
    return {"cwd": project, "env": dict(os.environ)}


def test_the_command_reference_is_current():
    assert_current("docs/reference/commands.md", reference())


@pytest.mark.parametrize("name", CONTEXTS)
def test_help_fits_80_columns_and_has_an_example_that_parses(name):
    context = CONTEXTS[name]
    text = context.get_help()
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"[a-z,]\.\.\.$|<str>", text, re.M), (
        "a purpose is cut short, or a metavar is missing"
    )
    assert all(each.help for each in context.command.params)
    if not hasattr(context.command, "commands"):
        examples = re.findall(rf"^ *(?:Example: )?({name}\b.*)", text, re.M)
        assert [parse(words).command_path for words in calls("\n".join(examples))][:1] == [name]


@pytest.mark.parametrize(
    ("name", "command", "open_screen", "phrases"),
    [
        (
            "pick",
            "sess close",
            open_pick,
            ["Done-close", "Commit 2 files", "round(amount, 2)", "e next step"],
        ),
        ("board", "sess ui", open_board, ["Needs you", "In Postgres", "csv-export", "h hand over"]),
    ],
)
def test_the_pictures_show_what_the_screens_show(sandbox, name, command, open_screen, phrases):
    """Only words are compared, since ages and Textual's drawing may differ from run to run."""
    path, drawn = PROJECT / f"docs/{name}.svg", picture(command, open_screen(sandbox).screen("-e", "-N"))
    assert sandbox.root.name not in drawn
    if UPDATE:
        path.write_text(drawn)
    for svg in (drawn, path.read_text()):
        words = " ".join("".join(ElementTree.fromstring(svg).itertext()).split())
        assert [phrase for phrase in phrases if phrase not in words] == [], "run `make docs`"


def fits(shown, output):
    """`…` stands for any text, and alone on a line for any number of lines."""
    parts = re.split(r"^…\n|…", shown, flags=re.M)
    return re.fullmatch(".*".join(map(re.escape, parts)), output, re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/guide/first-day.md"])
def test_the_sessions_shown_are_real(sandbox, playground, page):
    ran = []

    def run(match):
        command, shown = match.groups()
        result = sandbox.run("bash", "-c", f"exec 2>&1; {command}", **playground)
        assert result.code == 0, result.out
        ran.append(command)
        output = result.out.replace(str(sandbox.home), "~")
        return f"$ {command}\n{shown if fits(shown, output) else output}"

    def replay(block):
        return re.sub(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", run, block[0], flags=re.M)

    assert_current(page, re.sub(r"```console\n.*?```", replay, (PROJECT / page).read_text(), flags=re.S))
    assert ran


def tokens(page):
    for token in MarkdownIt().enable("table").parse((PROJECT / page).read_text()):
        yield token
        yield from token.children or ()


def calls(script):
    """The words of each `sess` command in a piece of shell."""
    lexer = shlex.shlex(
        re.sub(r" +# .*|^# .*", "", script, flags=re.M), posix=True, punctuation_chars="|&;<>\n"
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " ", True, ""
    commands = (list(words) for _, words in groupby(lexer, lambda word: not word.strip("|&;<>\n")))
    return [words for words in commands if words[0] == "sess"]


def command_of(words):
    names = [" ".join(words[:length]) for length in (3, 2)]
    name = next(filter(CONTEXTS.__contains__, names), "sess")
    return CONTEXTS[name], words[len(name.split()) :]


def parse(words):
    context, arguments = command_of(words)
    assert not hasattr(context.command, "commands"), f"no such command: {words}"
    return context.command.make_context(context.info_name, arguments, context.parent)


def typed_in(block):
    """A console block without its output. A command goes on for as long as a quote is open."""
    return "\n".join(re.findall(r'^\$ ((?:[^"\n]|"[^"]*")*)', block, re.M))


@pytest.mark.parametrize("page", [*PAGES, *SKILLS])
def test_every_command_shown_exists_with_its_options(page):
    for token in tokens(page):
        if token.type == "fence" and token.info in ("sh", "console"):
            script = token.content if token.info == "sh" else typed_in(token.content)
            for words in calls(re.sub(r"<<'(\w+)'\n.*?\n\1$", "", script, flags=re.S | re.M)):
                parse(words)
        elif token.type == "code_inline" and token.content.startswith("sess "):
            context, arguments = command_of(re.sub(r'"[^"]*"', "TEXT", token.content).split())
            known = {name for each in context.command.get_params(context) for name in each.opts}
            flags = re.findall(r"(?<![\w-])--[a-z-]+", " ".join(takewhile("|".__ne__, arguments)))
            assert set(flags) <= known, token.content
            assert context.parent or not arguments[0].islower() or flags, token.content


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    broken = []
    for token in tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and ":" not in link:
            name, _, anchor = unquote(link).partition("#")
            target = (PROJECT / page).parent / name if name else PROJECT / page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
    assert broken == []
