import json
import os
from dataclasses import dataclass
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.base.cache import TextReader, recall, remember
from sess.base.errors import NewerFormatError, SessError
from sess.base.files import decode, inside, read_bytes, read_utf8, write_atomic
from sess.base.notices import take_warnings
from sess.base.state import Store, from_stored, to_stored


@given(st.text("aé\r\n #\x1b"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_an_append_keeps_every_byte(text, encoding):
    data = text.encode(encoding)
    file = decode(data, "f")
    assert file.raw == text
    assert file.appended("## New").startswith(data)
    assert decode(file.appended("## New"), "f").text.endswith("## New\n")


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("shift_jis", "ログインに失敗する"),
        ("shift_jis", "ダークモードがない。メモリリークもある。"),
        ("gbk", "登录失败"),
        ("cp1252", "Café crash"),
        ("cp1252", "It’s broken — again"),
        ("cp1252", "Größe ändern"),
        ("utf-16-be", "登录失败"),
        ("utf-16-le", "Café crash"),
    ],
)
def test_a_card_reads_correctly_and_an_edit_keeps_its_encoding(encoding, title):
    text = f"# BUG-012: {title}\r\n\r\n- **Logged:** 2026-03-21\r\n"
    mark = "\ufeff" if encoding.startswith("utf") else ""
    file = decode((mark + text).encode(encoding), "card")
    assert file.raw == text
    assert file.appended(title) == f"{mark}{text}\r\n{title}\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("shift_jis", "不具合"),
        ("cp1252", "It’s broken"),
        ("cp1252", "Größe"),
        ("cp1252", "Login ———— export"),
        ("cp1252", "— “déjà”—“où”"),
    ],
)
def test_a_card_that_is_mostly_english_reads_correctly_and_takes_new_text_as_typed(encoding, title):
    text = f"# BUG-012: {title}\n\n" + "After signing in, the user lands on the home page.\n" * 30
    file = decode(text.encode(encoding), "card")
    assert file.raw == text
    assert file.appended(title) == f"{text}\n{title}\n".encode(encoding)


def test_an_append_keeps_the_spelling_that_windows_gives_a_character():
    data = "# BUG-012: ログインに失敗する ".encode("cp932") + b"\xfb\xfc\n"
    assert decode(data, "card").appended("x") == data + b"\nx\n"


@pytest.mark.parametrize("text", ["# Our manual\n", "line of x\n" * 300, "+AGE- ~{\n", "\x1b[0m\n"])
def test_an_edit_to_plain_ascii_is_utf8(text):
    assert decode(text.encode(), "card").appended("—") == f"{text}\n—\n".encode()


def test_binary_data_and_settings_that_are_not_utf8_are_refused(sandbox):
    with pytest.raises(SessError, match="card is not a text file"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "card")
    write_atomic(sandbox.home / "a.toml", "dir = 'é'".encode("cp1252"))
    with pytest.raises(SessError, match="Save it as UTF-8"):
        read_utf8(sandbox.home / "a.toml")


@dataclass(frozen=True)
class Entry:
    paths: tuple[str, ...]
    added_later: int = 0


def test_a_record_loads_whatever_keys_another_release_stored():
    assert from_stored(to_stored(Entry(("a",), 2)), Entry) == Entry(("a",), 2)
    assert from_stored({"paths": ["a"], "since_removed": True}, Entry) == Entry(("a",))
    with pytest.raises(SessError, match=r"A stored Entry cannot be read.*paths"):
        from_stored({"paths": 7}, Entry)


def test_a_write_keeps_the_mode_and_the_link(sandbox):
    target, link = sandbox.home / "target", sandbox.home / "link"
    target.touch(mode=0o750)
    link.symlink_to(target)
    write_atomic(link, "new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o750)


def test_what_is_not_a_small_regular_file_is_refused(sandbox):
    os.mkfifo(sandbox.home / "pipe")
    (sandbox.home / "big").write_bytes(b"x" * 2049)
    for name, cause in (("pipe", "not a regular file"), ("big", "limit of 2 KB"), (".", "directory")):
        with pytest.raises(SessError, match=cause):
            read_bytes(sandbox.home / name, 2048)


@pytest.mark.parametrize("path", ["../x", "/etc/hosts", "out/x", ".git/config", "sub/../.GIT/hooks/x"])
def test_no_path_leaves_the_repository(repo, path):
    (repo / "out").symlink_to(repo.path.parent)
    with pytest.raises(SessError, match="outside"):
        inside(repo.path, path)


def test_the_state_folder_is_private(sandbox):
    Store().save("a/b", {"x": 1})
    assert sandbox.state.stat().st_mode & 0o777 == 0o700


def test_a_newer_state_file_is_refused_untouched(sandbox):
    newer = json.dumps({"format": 99})
    write_atomic(sandbox.state / "doc.json", newer)
    with pytest.raises(NewerFormatError), Store().editing("doc") as data:
        data["x"] = 1
    assert (sandbox.state / "doc.json").read_text() == newer


@pytest.mark.parametrize("damage", [("]}}", ""), ('["kept"]', "7"), ('"checksum"', '"other"')])
def test_a_damaged_state_file_is_set_aside_not_overwritten(sandbox, damage):
    Store().save("doc", {"notes": ["kept"]})
    damaged = (sandbox.state / "doc.json").read_text().replace(*damage)
    write_atomic(sandbox.state / "doc.json", damaged)
    with Store().editing("doc") as data:
        data["x"] = 1
    assert Store().load("doc") == {"x": 1}
    assert [file.read_text() for file in sandbox.state.glob("doc.damaged-*")] == [damaged]
    assert "damaged" in take_warnings()[0]


def test_a_damaged_cache_entry_is_a_miss(sandbox):
    remember("section", "key", ["value"])
    assert recall("section", "key", list) == ["value"]
    entry = sandbox.state / "cache/section/key"
    entry.write_bytes(entry.read_bytes().replace(b"value", b"vAlue"))
    assert recall("section", "key", list) is None


def read_in_a_new_run(path):
    reader = TextReader(path.parent)
    text = reader.read(path.name)
    reader.save()
    return text


def test_an_encoding_is_detected_again_only_for_other_bytes_and_no_text_is_cached(sandbox):
    path = sandbox.home / "card.md"
    path.write_text("\ufeffCafé tr0ub4dor", "utf-16-be")
    assert read_in_a_new_run(path) == "Café tr0ub4dor"
    with mock.patch("chardet.detect", pytest.fail):
        assert read_in_a_new_run(path) == "Café tr0ub4dor"
    path.write_text("Café tr0ub4dor", "utf-8")
    assert read_in_a_new_run(path) == "Café tr0ub4dor"
    (entry,) = sandbox.state.glob("cache/*/*")
    assert b"tr0ub4dor" not in entry.read_bytes()
    path.unlink()
    assert read_in_a_new_run(path) is None


@pytest.mark.parametrize(("encoding", "title"), [("gbk", "登录失败"), ("shift_jis", "表示崩れ")])
def test_an_append_keeps_a_few_double_byte_words_in_a_long_english_card(encoding, title):
    text = f"# BUG-012: {title}\n\n" + "After signing in, the user lands on the home page.\n" * 30
    assert decode(text.encode(encoding), "card").appended("Done.").decode(encoding) == f"{text}\nDone.\n"
