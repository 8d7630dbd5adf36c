"""Hosts, tokens, the cache and every way in which GitHub fails to answer."""

import os
import select
import socket
import socketserver
import threading
import tomllib
from typing import get_args

import pytest
from graphql import parse, validate
from graphql.utilities import find_breaking_changes
from packaging.requirements import Requirement

from sess.base.config import Settings
from sess.base.notices import take_warnings
from sess.repo.git import Git
from sess.repo.github.hosts import endpoint
from sess.repo.github.lookup import lookup_branches, lookup_pr
from sess.repo.github.model import Lookup, Repository
from sess.repo.github.query import Query, QueryKind, build_request
from sess.repo.github.remotes import parse_url
from sess.repo.github.transport import rate_limit_pause
from tests.support.github_server import PUBLISHED_SCHEMA, TOKEN, excerpt_schema, published_schema, refusing
from tests.support.sandbox import PROJECT, missing


@pytest.fixture
def look(repo, github):
    repo.git("remote", "add", "origin", "git@github.com:acme/app.git")
    repo.git("switch", "-qc", "fix")
    github.pull(7, "fix")
    return lambda deadline=60, **settings: lookup_pr(
        Git(repo.path), "fix", Settings(**settings), deadline=deadline
    )


def tool(sandbox, name, script):
    (sandbox.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (sandbox.bin / name).chmod(0o755)


@pytest.fixture(autouse=True)
def no_logins(sandbox):
    """gh knows only the hosts named here, and like the real one hands out any token of its environment."""
    tool(sandbox, "gh", 'test "$4" = ghe.example && echo from-gh || test -n "$GH_ENTERPRISE_TOKEN"')
    tool(sandbox, "ssh", 'test "$2" = work && echo hostname github.com || echo hostname "$2"')


@pytest.mark.agents
def test_every_query_and_the_excerpt_fit_the_published_schema():
    if not PUBLISHED_SCHEMA.exists():
        missing("@octokit/graphql-schema")
    for kind in get_args(QueryKind):
        query, _ = build_request([Query(kind, Repository("h", "o", "n"), "x")])
        assert validate(published_schema(), parse(query)) == validate(excerpt_schema(), parse(query)) == []
    assert validate(published_schema(), parse(query.replace("isDraft", "draft")))
    differences = find_breaking_changes(excerpt_schema(), published_schema())
    assert [each for each in differences if "DIRECTIVE" not in each.type.name] == []


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("github.com", "https://api.github.com/graphql"),
        ("acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("ghe.example", "https://ghe.example/api/graphql"),
    ],
)
def test_each_kind_of_host_has_its_endpoint(host, url):
    os.environ["SESS_GITHUB_API"] = ""
    assert endpoint(host) == url
    os.environ["SESS_GITHUB_API"] = "http://127.0.0.1:9/x"
    assert endpoint(host) == "http://127.0.0.1:9/x"


@pytest.mark.parametrize("url", ["/srv/acme/app.git", "../acme/app", "file://h/acme/app", "-oProxy=x:a/b"])
def test_a_local_path_or_an_option_is_no_host(url):
    assert parse_url(url) is None


@pytest.mark.parametrize(
    ("url", "variables", "token"),
    [
        ("https://user:secret@GitHub.com/Acme/App/", {"GITHUB_TOKEN": "second"}, TOKEN),
        ("ssh://git@ssh.github.com:443/acme/app.git", {"GH_TOKEN": "", "GITHUB_TOKEN": "second\n"}, "second"),
        ("work:acme/app", {}, TOKEN),
        ("git@ghe.example:acme/app.git", {"GH_ENTERPRISE_TOKEN": "for-another"}, "from-gh"),
        ("https://corp.example/acme/app", {"GH_HOST": "corp.example", "GH_ENTERPRISE_TOKEN": "own"}, "own"),
        ("git@lab.example:acme/app.git", {"GH_ENTERPRISE_TOKEN": "for-another"}, None),
        ("https://github.com.example/acme/app", {}, None),
    ],
)
def test_a_token_goes_only_to_its_own_host(repo, github, look, url, variables, token):
    repo.git("remote", "set-url", "origin", url)
    os.environ.update(variables)
    assert look().outcome == ("found" if token else "not-applicable")
    assert [each["authorization"] for each in github.requests] == ([f"bearer {token}"] if token else [])
    assert take_warnings() == []


@pytest.mark.parametrize(
    ("token", "why"), [("", "set GH_TOKEN or run `gh auth login`"), ("a\nb", "characters")]
)
def test_without_a_usable_token_one_line_says_why(github, look, token, why):
    os.environ["GH_TOKEN"] = token
    assert (look().outcome, github.requests) == ("unknown", [])
    (warning,) = take_warnings()
    assert why in warning


def test_offline_asks_nothing_and_warns_of_nothing(github, look):
    assert (look(offline=True), github.requests, take_warnings()) == (
        Lookup("unknown", reason="offline"),
        [],
        [],
    )


@pytest.mark.parametrize(
    ("failure", "why", "backs_off"),
    [
        ("unauthorized", "rejected the token", True),
        ("primary limit", "rate limit", True),
        ("secondary limit", "rate limit", True),
        ("bad gateway", "HTTP 502", True),
        ("redirect", "HTTP 307", False),
        ("html", "not GraphQL", False),
        ("cut off", "not GraphQL", False),
        ("wrong shape", "malformed", False),
    ],
)
def test_a_failure_is_unknown_and_some_are_remembered(github, look, failure, why, backs_off):
    github.fail(failure)
    assert look().outcome == "unknown"
    (warning,) = take_warnings()
    assert why in warning and len(github.requests) == 1
    github.fail(None)
    github.forget()
    assert look().outcome == ("unknown" if backs_off else "found")
    if backs_off:
        os.environ["GH_TOKEN"] = "renewed"
        assert look().outcome == "found"


@pytest.mark.parametrize("failure", ["silent", "dripping"])
def test_a_slow_reply_meets_the_deadline_and_only_a_more_patient_call_retries(github, look, failure):
    github.fail(failure)
    assert look(deadline=0.2).reason == "github.com did not answer within 0.2 s"
    github.fail(None)
    assert (look(deadline=0.2).outcome, look().outcome) == ("unknown", "found")


def test_no_network_is_unknown(github, look):
    os.environ["SESS_GITHUB_API"] = "http://127.0.0.1:9/graphql"
    assert "cannot be reached" in look().reason


@pytest.mark.parametrize(
    ("headers", "pause"),
    [
        ({"retry-after": "120", "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1900"}, 120),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1900"}, 900),
        ({"x-ratelimit-remaining": "7", "x-ratelimit-reset": "1900"}, 60),
        ({"retry-after": "soon"}, 60),
    ],
)
def test_the_pause_that_a_rate_limit_asks_for(headers, pause):
    assert rate_limit_pause(headers, now=1000) == pause


@pytest.fixture
def look_at_ten(repo, github, look):
    """Looks up ten branches whose names would break a query, and returns how many were found."""
    names = [f'topic-{number}"{{' for number in range(10)]
    for number, name in enumerate(names, 100):
        github.pull(number, name)

    def look_at_ten(deadline=60):
        github.requests.clear()
        found = lookup_branches(Git(repo.path), names, Settings(), deadline=deadline, max_age=0)
        return sum(lookup.pr is not None and lookup.pr.head == name for name, lookup in found.items())

    return look_at_ten


@pytest.mark.parametrize("failure", ["bad gateway", "resource limits"])
def test_a_heavy_request_is_halved_now_and_next_time(github, look_at_ten, failure):
    assert (look_at_ten(), len(github.requests)) == (10, 1)
    github.most_repositories, github.when_too_heavy = 5, failure
    assert (look_at_ten(), len(github.requests)) == (10, 3)
    assert (look_at_ten(), len(github.requests)) == (10, 2)


def test_a_request_that_outlasts_the_deadline_is_halved_next_time(github, look_at_ten):
    github.most_repositories, github.when_too_heavy = 5, "silent"
    assert look_at_ten(deadline=1) == 0
    assert (look_at_ten(), len(github.requests)) == (10, 2)


def test_a_slow_gh_is_not_a_missing_token(sandbox, repo, github, look, monkeypatch):
    monkeypatch.setattr("sess.repo.github.transport._TOKEN_SECONDS", 0.1)
    monkeypatch.setattr("sess.repo.github.hosts._COMMAND_SECONDS", 0.1)
    del os.environ["GH_TOKEN"]
    tool(sandbox, "gh", "exec sleep 60")
    assert "`gh auth token` did not answer in time for github.com" in look().reason
    repo.git("remote", "set-url", "origin", "https://ghe.example/acme/app")
    assert "`gh auth token` did not answer in time for ghe.example" in look().reason


class SocksRelay(socketserver.StreamRequestHandler):
    """A SOCKS5 proxy that notes the host asked for, and always connects to the mock GitHub."""

    def handle(self):
        _, method_count = self.rfile.read(2)
        self.rfile.read(method_count)
        self.wfile.write(b"\x05\x00")
        name_length = self.rfile.read(5)[4]
        self.server.hosts.append(self.rfile.read(name_length + 2)[:-2].decode())
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.target) as github:
            other_end = {self.connection: github, github: self.connection}
            while True:
                source = select.select(list(other_end), [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                other_end[source].sendall(data)


def test_github_is_reached_through_a_socks_proxy(github, look, capsys):
    with socketserver.TCPServer(("127.0.0.1", 0), SocksRelay) as proxy:
        proxy.hosts, proxy.target = [], github.address
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            del os.environ[name]
        os.environ["ALL_PROXY"] = f"socks5://127.0.0.1:{proxy.server_address[1]}"
        os.environ["SESS_GITHUB_API"] = github.url.replace("127.0.0.1", "localhost")
        os.environ["GHAPI_DEBUG"] = "1"
        assert (look().outcome, proxy.hosts, capsys.readouterr().out) == ("found", ["localhost"], "")


def test_the_declared_floors_exclude_a_transport_without_retries():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    allowed = {
        requirement.name: requirement.specifier for requirement in map(Requirement, project["dependencies"])
    }
    assert "0.0.2" not in allowed["fasttransport"]


def test_one_failed_branch_leaves_the_rest_of_its_request(repo, github, look):
    github.pull(8, "other", title=refusing("FORBIDDEN", f"No access for {TOKEN}"))
    found = lookup_branches(Git(repo.path), ["fix", "other"], Settings(), deadline=60)
    assert (found["fix"].outcome, found["other"].outcome) == ("found", "unknown")
    assert TOKEN not in found["other"].reason


def test_an_answer_is_kept_only_briefly_while_github_works_out_mergeable(sandbox, github, look):
    github.pull(7, "fix", mergeable="UNKNOWN")
    assert look().pr.mergeable == "UNKNOWN"
    github.pull(7, "fix", mergeable="CONFLICTING")
    (entry,) = sandbox.state.glob("cache/github/*")
    written = entry.stat().st_mtime - 11
    os.utime(entry, (written, written))
    assert look().pr.mergeable == "CONFLICTING"


def test_processes_share_the_cache_until_the_branch_is_pushed(repo, github, look):
    look()
    assert repo.sess("status", "--json").json["repo"]["pr"]["number"] == 7
    assert len(github.requests) == 1
    repo.git("update-ref", "refs/remotes/origin/fix", "HEAD")
    look()
    assert len(github.requests) == 2
