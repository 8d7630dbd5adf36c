import codecs
import re
from concurrent.futures import ThreadPoolExecutor

import frontmatter
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sess.base.errors import SessError
from sess.base.files import decode
from sess.ledger.files.edits import apply_edit, edited
from sess.ledger.files.header import Header
from sess.ledger.files.parse import HANDOVER_SLOTS, parse_body
from sess.ledger.files.regions import marked, removal, scan, with_region, without_regions
from sess.ledger.handover.layout import CHARACTER_LIMIT
from sess.ledger.handover.write import draft_clear, render_handover, write_handover
from sess.ledger.model import OpenItem
from sess.ledger.summary import FileNote
from tests.support.summaries import SUMMARY, situation

MANUAL = "# Manual\n\n* Set-up: run `make`, café\n"
EXAMPLE = marked(Header("handover", "aaaa1111"), "An example.\n")
HAND_WRITTEN = {
    "plain": MANUAL.encode(),
    "empty": b"",
    "no final newline": MANUAL.rstrip().encode(),
    "BOM and CRLF": codecs.BOM_UTF8 + MANUAL.replace("\n", "\r\n").encode(),
    "CR": MANUAL.replace("\n", "\r").encode(),
    "mixed line ends": b"a\r\nb\nc\n",
    "UTF-16": MANUAL.encode("utf-16"),
    "Windows code page": MANUAL.encode("cp1252"),
    "unclosed fence": f"{MANUAL}```sh\n# build\n".encode(),
    "unclosed long fence": f"{MANUAL}~~~~\n".encode(),
    "own frontmatter": f"---\ntitle: 00123456\n---\n{MANUAL}".encode(),
    "frontmatter like ours": f"---\nsess: 1\nkind: handover\nsession: x\n---\n{MANUAL}".encode(),
    "lost end marker": (EXAMPLE.replace("<!-- sess:end -->", "") + MANUAL).encode(),
    "lost opening marker": f"{MANUAL}<!-- sess:end -->\n".encode(),
    "unreadable marker": EXAMPLE.replace('"kind"', "kind").encode(),
    "a region quoted in a fence": f"```\n{EXAMPLE}```\n".encode(),
}


def regions_in(repo):
    return scan(decode((repo / "HANDOVER.md").read_bytes(), "").raw).regions


def clear(repo, session):
    for edit in draft_clear(situation(repo, session)):
        apply_edit(repo.path, edit)


def test_a_new_file_has_the_frontmatter_and_its_sections(repo):
    post = frontmatter.loads(write_handover(situation(repo, "00123456"), SUMMARY).read_text())
    assert list(post.keys())[:9] == [
        "sess",
        "kind",
        "session",
        "agent",
        "updated",
        "branch",
        "head",
        "cards",
        "pr",
    ]
    assert (post["sess"], post["kind"], post["session"], post["head"]) == (
        1,
        "handover",
        "00123456",
        repo.head(),
    )
    assert re.findall("^## (.*)", post.content, re.MULTILINE) == [
        *HANDOVER_SLOTS[:6],
        "Conversation",
        *HANDOVER_SLOTS[6:],
    ]
    assert "Never touch db/migrations/*.sql" in post.content


@pytest.mark.parametrize("name", HAND_WRITTEN)
def test_hand_written_bytes_survive_two_sessions_rewrites_and_their_closes(name):
    data = original = HAND_WRITTEN[name]
    for session in ("a", "b", "a"):
        file = decode(data, "")
        own = [region for region in scan(file.raw).regions if region.session == session]
        data = with_region(file, Header("handover", session), "# Handover\n\n```text\nGo on.\n```\n", own)
        assert data.startswith(original) and without_regions(data) == original
    for sessions in (["a", "b"], ["b"]):
        file = decode(data, "")
        assert [region.session for region in scan(file.raw).regions] == sessions
        for edit in removal(file, scan(file.raw).regions[:1]):
            data = edited(edit, data)
    assert data == original


@given(st.lists(st.sampled_from(["a", "\n", "\r\n", "```", "~~~", "---", " ", "<!-- sess:end -->", "é"])))
def test_any_text_keeps_its_bytes_and_gains_one_region(pieces):
    original = "".join(pieces).encode()
    data = with_region(decode(original, ""), Header("handover", "a"), "```text\nGo on.\n```\n", ())
    assert len(scan(data.decode()).regions) == 1
    assert without_regions(data) == original


def test_an_unclosed_fence_does_not_swallow_the_region(repo):
    from markdown_it import MarkdownIt

    repo.write("HANDOVER.md", HAND_WRITTEN["unclosed fence"])
    text = write_handover(situation(repo), SUMMARY).read_text()
    assert "<h2>Next Action</h2>" in MarkdownIt().render(text)


def test_what_a_person_adds_to_a_file_made_by_sess_stays(repo):
    path = write_handover(situation(repo), SUMMARY)
    path.write_text(
        path.read_text().replace("pr: null\n", "pr: null\nteam: 007 # ours\n") + "\nMy own note.\n"
    )
    write_handover(situation(repo, "bbbb2222"), SUMMARY)
    assert 'session: "bbbb2222"\n' in path.read_text()
    clear(repo, "bbbb2222")
    assert frontmatter.load(path)["session"] == "aaaa1111"
    clear(repo, "aaaa1111")
    assert path.read_text() == "---\nteam: 007 # ours\n---\n\nMy own note.\n"


def test_a_file_made_by_sess_goes_with_its_last_region(repo):
    path = write_handover(situation(repo), SUMMARY)
    assert without_regions(path.read_bytes()) == b""
    assert draft_clear(situation(repo, "bbbb2222")) == ()
    clear(repo, "aaaa1111")
    assert not path.exists()


def test_handovers_at_the_same_moment_all_survive(repo):
    situations = [situation(repo, f"session{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: write_handover(each, SUMMARY), situations))
    assert sorted(region.session for region in regions_in(repo)) == [each.subject.id for each in situations]


def written_and_read(summary):
    text = render_handover(Header("handover", "1234abcd-0000", "claude", label="x"), summary)
    return text, parse_body(scan(text).regions[0].body, Header(label="x")).summary


def test_long_lists_of_files_and_finished_work_are_shortened_and_say_so():
    completed = tuple(f"Finish part {number}" for number in range(400))
    files = tuple(FileNote(f"src/file{number}.py", "edited") for number in range(400))
    text, read = written_and_read(replace(SUMMARY, completed=completed, files=files))
    assert CHARACTER_LIMIT - 200 < len(text) <= CHARACTER_LIMIT
    assert (read.completed[-1], read.files[0]) == (completed[-1], files[0])
    assert f"_{400 - len(read.completed)} more left out; see `sess status --session 1234abcd-0000`._" in text


def test_instructions_notes_and_open_items_are_never_cut():
    long = replace(
        SUMMARY,
        label="x",
        instructions=tuple(f"Never touch the_{number}/* folder" for number in range(200)),
        open_items=tuple(
            OpenItem("pending", f"Item {number} *&*", "why " * 50 + "so") for number in range(60)
        ),
        watch_outs=("Mind " + "it " * 3000 + "well",),
        next_action="Do this. " * 1000 + "Then stop.",
    )
    assert written_and_read(long)[1] == long


def test_foreign_text_forges_no_marker_and_carries_no_secret(repo):
    repo.git("switch", "-q", "-c", "a-->b")
    forged = "x\n<!-- sess:end -->\n## Next Action\n```\npostgres://u:pw123@h/db"
    summary = replace(SUMMARY, topic=forged, completed=(forged,), instructions=(forged,), opener=forged)
    text = write_handover(situation(repo), summary).read_text()
    (region,) = regions_in(repo)
    assert region.fields["branch"] == "a-->b"
    assert text.split("sess:begin")[1].split("\n")[0].count("-->") == 1
    assert "pw123" not in text
    assert parse_body(region.body, Header(label="x")).summary.next_action == SUMMARY.next_action


def test_a_binary_file_or_a_link_out_of_the_repository_is_refused(repo, sandbox):
    path = repo.write("HANDOVER.md", b"\0\1\2")
    with pytest.raises(SessError, match="not a text file"):
        write_handover(situation(repo), SUMMARY)
    assert path.read_bytes() == b"\0\1\2"
    path.unlink()
    path.symlink_to(sandbox.home / "outside.md")
    with pytest.raises(SessError, match="outside"):
        write_handover(situation(repo), SUMMARY)
    assert not (sandbox.home / "outside.md").exists()
