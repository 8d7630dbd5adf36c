"""Which hosts are GitHub, where their API is, and which token is theirs."""

import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence

from sess.base.cache import recall, remember

_CLOUD_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_COMMAND_SECONDS = 2.5
_HOST_CACHE_SECONDS = 60


def endpoint(host: str, environment: Mapping[str, str]) -> str:
    """Return the URL of the host's GraphQL API."""
    override = environment.get("SESS_GITHUB_API", "").strip()
    if override:
        return override
    return f"https://api.{host}/graphql" if _is_cloud(host) else f"https://{host}/api/graphql"


def find_token(host: str, configured: Sequence[str], seconds: float) -> str | None:
    """Return the host's token: empty if there is none, and None if `gh` did not answer in time."""
    for variable in _token_variables(host, configured):
        token = os.environ.get(variable, "").strip()
        if token:
            return token
    return _output(["gh", "auth", "token", "--hostname", host], seconds)


def token_problem(host: str, configured: Sequence[str], token: str | None) -> str | None:
    """Return why the result of `find_token` cannot be sent, or None if it can."""
    variables = _token_variables(host, configured)
    set_variable = f"set {variables[0]} or " if variables else ""
    if token is None:
        return f"`gh auth token` did not answer in time for {host}; {set_variable}unlock your keychain"
    if not token:
        return f"there is no token for {host}; {set_variable}run `gh auth login`"
    if not (token.isascii() and token.isprintable()):
        return f"the token for {host} holds characters that no token has"
    return None


def github_host(host: str, configured: Sequence[str], *, over_ssh: bool) -> str | None:
    """Return the GitHub host behind a remote's host: a known name, an ssh alias, or a login of `gh`."""
    known = _known_host(host, configured)
    if known:
        return known
    key = f"{host} {over_ssh}"
    checked_at, real_host, has_login = recall("github-hosts", key, tuple) or (0, host, False)
    if not 0 <= time.time() - checked_at < _HOST_CACHE_SECONDS:
        real_host = _ssh_hostname(host) if over_ssh else host
        has_login = False
        if not _known_host(real_host, configured):
            # If gh is slow the host may be GitHub, so its PRs must read as unknown and not as absent.
            has_login = find_token(real_host, configured, _COMMAND_SECONDS) != ""
        remember("github-hosts", key, (time.time(), real_host, has_login))
    if has_login:
        return str(real_host)
    return _known_host(real_host, configured)


def _is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _enterprise_servers(configured: Sequence[str]) -> list[str]:
    """Return the Enterprise Servers that the user has named, by host or by URL, with GH_HOST first."""
    servers = []
    for name in (os.environ.get("GH_HOST", ""), *configured):
        without_scheme = name.strip().lower().rpartition("://")[2]
        host = re.split("[/:]", without_scheme)[0]
        if host and not _is_cloud(host):
            servers.append(host)
    return servers


def _known_host(host: str, configured: Sequence[str]) -> str | None:
    if host in ("ssh.github.com", "www.github.com"):
        return "github.com"
    if _is_cloud(host) or host in _enterprise_servers(configured):
        return host
    return None


def _token_variables(host: str, configured: Sequence[str]) -> tuple[str, ...]:
    """Return the variables that may hold the host's token. The Enterprise ones serve one server only."""
    if _is_cloud(host):
        return _CLOUD_VARIABLES
    if host in _enterprise_servers(configured)[:1]:
        return _SERVER_VARIABLES
    return ()


def _ssh_hostname(alias: str) -> str:
    ssh_config = _output(["ssh", "-G", alias], _COMMAND_SECONDS) or ""
    match = re.search(r"^hostname (\w[\w.-]*)$", ssh_config, re.MULTILINE)
    return match[1].lower() if match else alias


def _output(command: list[str], seconds: float) -> str | None:
    """Return what the command prints: empty if it fails, and None if it takes too long."""
    # Asked about any host at all, gh would hand back an Enterprise token from the environment.
    hidden = (*_CLOUD_VARIABLES, *_SERVER_VARIABLES)
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return None
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
