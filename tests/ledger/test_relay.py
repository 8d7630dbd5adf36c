import pytest
from msgspec.structs import replace

from sess.base.notices import take_warnings
from sess.ledger.files.inbox import open_messages
from sess.ledger.handover.relay import covers, relay
from sess.ledger.model import OpenItem
from sess.ledger.state.notes import Note
from sess.ledger.state.session_flags import load_marks
from sess.ledger.summary import FileNote, Summary
from tests.support.summaries import situation

ROUTES = """\
[[relay.routes]]
owner = "platform"
paths = ["lib/", "*.proto"]

[[relay.routes]]
owner = "docs"
paths = ["docs/**"]
inbox = "docs/INBOX.md"
"""
WORK = Summary(
    "retry",
    "Retry uploads",
    open_items=(
        OpenItem("deferred", "Raise the *timeout*", owner="@Platform"),
        OpenItem("pending", "Review the client", owner="platform"),
        OpenItem("deferred", "Ask legal", owner="someone with no route"),
    ),
    lessons=("The proxy drops idle connections",),
    files=(FileNote("lib/http.py", "edited"), FileNote("app.py", "edited")),
)
TOLD = [
    ("todo", "Raise the *timeout*"),
    ("note", "Lesson: The proxy drops idle connections"),
    ("note", "Changed `lib/http.py`."),
]


@pytest.fixture
def routed(repo):
    repo.commit("Add routes", {".sess.toml": ROUTES})
    return repo


def sent(repo, summary=WORK, **options):
    return [(each["priority"], each["text"]) for each in relay(situation(repo, **options), summary)]


def test_an_owner_hears_of_their_files_todos_and_lessons_and_nobody_else_does(routed):
    assert sent(routed) == TOLD
    assert routed.status() == ["?? platform/INBOX.md"]
    read = open_messages(routed.read("platform/INBOX.md"), "")
    assert [(each.priority, each.text.rpartition(" (retry, ")[0]) for each in read] == TOLD
    claims = load_marks(situation(routed).workspace.store, "none", "aaaa1111").claims
    assert list(claims) == [str(routed / "platform/INBOX.md")]


def test_nothing_is_sent_twice_even_by_another_clone_or_after_it_was_deleted(routed):
    sent(routed)
    assert sent(routed, session="bbbb2222") == []
    routed.write("platform/INBOX.md", "# Dealt with\n")
    assert sent(routed) == []
    more = replace(WORK, files=(*WORK.files, FileNote("api/v1/user.proto", "new")))
    assert sent(routed, more) == [("note", "Changed `api/v1/user.proto`.")]


def test_it_is_silent_with_no_route_or_nothing_to_say(repo):
    assert sent(repo) == []
    repo.commit("Add routes", {".sess.toml": ROUTES})
    assert sent(repo, Summary("x", "y", files=(FileNote("app.py", "edited"),), lessons=("Be quick",))) == []
    assert (repo.status(), take_warnings()) == ([], [])


def test_a_relay_note_goes_to_its_owner_and_an_unknown_owner_is_a_warning(routed):
    notes = (Note("relay", "The flag is now --wait", to="docs"), Note("relay", "Hello", to="ops", number=2))
    assert sent(routed, Summary("x", "y"), notes=notes) == [("note", "The flag is now --wait")]
    assert take_warnings() == ["Note 2 was not relayed: no route in .sess.toml has the owner `ops`."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_inbox_keeps_its_bytes_and_shows_only_what_is_open(routed, encoding):
    text = "# Café\n- ~~🔴 Old~~\n- 🔴 ~~Older~~\n- [x] 🔴 Ticked\n```\n- 🔴 Example\n```\n* 🔴 Typed"
    original = text.replace("\n", "\r\n").encode(encoding, "xmlcharrefreplace")
    path = routed.write("platform/INBOX.md", original)
    sent(routed)
    assert path.read_bytes().startswith(original)
    read = list(open_messages(path.read_text(encoding), ""))
    assert (len(read), read[0][1:]) == (4, ("todo", "Typed"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Legend: 🔴 = todo, 🟡 = note", []),
        ("- 🔴 Raise the\n  timeout\n  - a detail", [("todo", "Raise the timeout")]),
        ("-\xa0🔴\xa0Raise it", [("todo", "Raise it")]),
        ("- 🟡 About the 🔴 items", [("note", "About the 🔴 items")]),
        ("## 🔴 Todo\n- 3 hosts\n- ~~Old~~\n## Archive\n- Older", [("todo", "3 hosts")]),
        ("### 🔴 Rotate keys\n- a detail", [("todo", "Rotate keys")]),
        ("- 🔴 2026-03-01 ~~Old~~\n- 🔴 [x] Ticked\n- <del>🔴 Gone</del>\n- 🔴\ufe0f ~~Old~~", []),
        ("- 🔴 Move it to ~~May~~ June", [("todo", "Move it to ~~May~~ June")]),
    ],
)
def test_an_inbox_as_people_type_it(text, expected):
    assert [message[1:] for message in open_messages(text, "")] == expected


def test_an_inbox_that_links_out_of_the_repository_is_not_written(routed, sandbox):
    (routed / "platform").symlink_to(sandbox.home)
    assert sent(routed) == []
    assert not (sandbox.home / "INBOX.md").exists()
    assert "leads outside" in take_warnings()[0]


def test_lessons_join_an_existing_lessons_file_once(repo):
    repo.write("LESSONS.md", "# Lessons\n\n- Pin the *client*\n")
    summary = Summary("x", "y", lessons=("Pin the *client*", "Use token=abc123def for __init__.py"))
    assert len(sent(repo, summary)) == 1
    assert sent(repo, summary) == []
    assert repo.read("LESSONS.md").startswith(
        "# Lessons\n\n- Pin the *client*\n- Use token=\\[redacted\\] for"
    )


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("lib", "lib/a/b.py", True),
        ("src\\cafe\u0301", "src/café/a.py", True),
        ("lib/", "library/a.py", False),
        ("_lib_*.py", "bots/_lib_io.py", True),
        ("./docs/**/*.md", "docs/a.md", True),
        ("/REGISTRY.md", "old/REGISTRY.md", False),
        ("src/api", "vendor/src/api/a.py", False),
    ],
)
def test_route_patterns(pattern, path, expected):
    assert covers(pattern, path) is expected
