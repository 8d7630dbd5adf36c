import io

import pytest

from sess.closeout.leaks import find_leaks, find_leaks_in_commits, leaks_in
from sess.repo.checkout import read_checkout
from sess.repo.git import Git

# Split so that this file holds nothing that a scanner would take for a credential.
TOKEN = "ghp_" + "a1B2" * 9
HEX = "9f86d081884c7d65" + "9a2feaa0c55ad015"


def stops(path, text, encoding="utf-8"):
    return any(leak.stops for leak, _ in leaks_in(path, io.BytesIO(text.encode(encoding))))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("ci/prod.env", "DB_PASSWORD=swordfish"),
        (".env.local", "DB_PASSWORD=$ecr3tPass9"),
        (".env", "STRIPE_KEY=abcdefgh12345"),
        ("appsettings.json", '"Db": "Server=db;User Id=sa;Password=Tr0ub4dor;"'),
        (".envrc", "export SESSION_SECRET='Marmalade'"),
        (".npmrc", "//npm.test/:_authToken=3f2a9c1e-77"),
        ("infra/terraform.tfvars", 'db_password = "correct horse"'),
        (".netrc", "machine host login me password Swordfish"),
        (".pypirc", "[pypi]\npassword = Swordfish!"),
        ("config/settings.yml", f"api_key: {HEX}"),
        ("deploy.sh", "DB_PASSWORD=$ecr3tPass9"),
        ("application.properties", "spring.datasource.password=hunter22"),
        (
            "appsettings.json",
            f'"Storage": "AccountName=a;AccountKey={"Zq7xK2mP9vL4" + "nR8tW3yB6cD1" * 2}=="',
        ),
        ("app/settings.py", 'DATABASE_URL = "postgres://app:marmalade@db.internal/app"'),
        ("app/settings.py", 'SMTP_PASSWORD = "Summer2024!"'),
        ("app/client.py", f'API_KEY = "{HEX}"'),
        ("tests/test_client.py", f'token = "{TOKEN}"'),
        (".env.example", f"API_KEY={HEX}"),
    ],
)
def test_a_credential_stops_the_commit(path, text):
    assert stops(path, text + "\n")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env.example", "DB_PASSWORD=hunter22"),
        (
            ".env",
            "PORT=3000\nDB_PASSWORD=\nAPI_KEY=your_key_here\nTOKEN=${CI_TOKEN}\n# the password goes above",
        ),
        (".npmrc", "//npm.test/:_authToken=${NPM_TOKEN}"),
        ("compose.yml", "DATABASE_URL: postgres://postgres:postgres@db/app\nPOSTGRES_PASSWORD: postgres"),
        ("tests/test_login.py", 'login(password="Summer2024!")'),
        ("app/auth.py", "password = hashed2pw\ntoken = parseV2HeaderFromTheRequest"),
        ("app/db.py", 'url = f"postgres://{user}:{password}@{host}"'),
        ("locales/de.json", '"password": "Passwort"'),
        ("README.md", "Set the key to AKIA" + "IOSFODNN7EXAMPLE"),
    ],
)
def test_a_dummy_or_a_variable_does_not(path, text):
    assert not stops(path, text + "\n")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_token_is_found_in_any_encoding(encoding):
    assert stops("notes.txt", f"café\r\n{TOKEN}\r\n", encoding)


def leaks_of(repo, **options):
    git = Git(repo.path)
    return [str(leak) for leak in find_leaks(git, read_checkout(git).dirty, **options) if leak.stops]


def test_a_key_store_is_known_by_its_name(repo):
    repo.write("release.jks", b"\xfe\xed\xfe\xed\0")
    repo.write("android/debug.keystore", b"\xfe\xed\xfe\xed\0")
    assert leaks_of(repo) == ["release.jks:1 (key file)"]


def test_only_a_new_secret_in_a_filtered_file_stops_the_commit(repo):
    for direction in ("clean", "smudge"):
        repo.git("config", f"filter.cipher.{direction}", "tr a-z n-za-m")
    repo.commit("Add settings", {".gitattributes": "a.txt filter=cipher\n", "a.txt": f"{TOKEN}\n"})
    repo.write("a.txt", f"{TOKEN}\nport=1\n")
    assert leaks_of(repo) == []
    repo.write("a.txt", f"{TOKEN}\napi_key={HEX}\n")
    assert leaks_of(repo) == ["a.txt:2 (credential)"]
    assert leaks_of(repo, contents={"a.txt": b"port=1\n"}) == []


def test_a_commit_leaks_only_the_secret_that_it_adds_even_if_a_later_one_removes_it(repo):
    commits = [repo.commit("Change a", {"a": text}) for text in (f"1\n{TOKEN}\n", f"2\n{TOKEN}\n", "3\n")]
    git = Git(repo.path)
    assert list(map(str, find_leaks_in_commits(git, commits))) == ["a:2 (GitHub token)"]
    assert find_leaks_in_commits(git, commits[1:]) == find_leaks_in_commits(git, []) == []


def test_a_secret_that_moves_with_an_edited_file_is_not_new(repo):
    text = "one\ntwo\n" * 10 + f"{TOKEN}\n"
    repo.commit("Add a", {"a": text})
    moved = repo.commit("Move and edit it", {"a": None, "b": f"{text}api_key={HEX}\n"})
    assert list(map(str, find_leaks_in_commits(Git(repo.path), [moved]))) == ["b:22 (credential)"]
