"""Which hosts are GitHub, where their API is, and which token is theirs."""

import os
import re
import subprocess
from collections.abc import Sequence

from sess.base.cache import recall, remember

_CLOUD_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_COMMAND_SECONDS = 2.5
_HOST_CACHE_SECONDS = 60


def _is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def endpoint(host: str) -> str:
    """Return the URL of the host's GraphQL API."""
    usual = f"https://api.{host}/graphql" if _is_cloud(host) else f"https://{host}/api/graphql"
    return os.environ.get("SESS_GITHUB_API", "").strip() or usual


def _enterprise_servers(configured: Sequence[str]) -> list[str]:
    """Return the Enterprise Servers that the user has named, by host or by URL, with GH_HOST first."""
    servers = []
    for name in (os.environ.get("GH_HOST", ""), *configured):
        without_scheme = name.strip().lower().rpartition("://")[2]
        host = re.split("[/:]", without_scheme)[0]
        if host and not _is_cloud(host):
            servers.append(host)
    return servers


def token_variables(host: str, configured: Sequence[str]) -> tuple[str, ...]:
    """Return the variables that may hold the host's token. The Enterprise ones serve one server only."""
    if _is_cloud(host):
        return _CLOUD_VARIABLES
    if host in _enterprise_servers(configured)[:1]:
        return _SERVER_VARIABLES
    return ()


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


def find_token(host: str, configured: Sequence[str], seconds: float) -> str | None:
    """Return the host's token: empty if there is none, and None if `gh` did not answer in time."""
    for variable in token_variables(host, configured):
        token = os.environ.get(variable, "").strip()
        if token:
            return token
    return _output(["gh", "auth", "token", "--hostname", host], seconds)


def github_host(host: str, configured: Sequence[str], *, over_ssh: bool) -> str:
    """Return the GitHub host behind a remote's, if any: a known name, an ssh alias, or a login of `gh`."""
    servers = _enterprise_servers(configured)
    if host in ("ssh.github.com", "www.github.com"):
        return "github.com"
    if _is_cloud(host) or host in servers:
        return host
    key = repr((host, over_ssh, servers))
    found = recall("github-hosts", key, str, _HOST_CACHE_SECONDS)
    if found is not None:
        return found
    if over_ssh:
        ssh_config = _output(["ssh", "-G", host], _COMMAND_SECONDS) or ""
        real_name = re.search(r"(?m)^hostname (\w[\w.-]*)$", ssh_config)
        found = github_host(real_name[1].lower() if real_name else host, configured, over_ssh=False)
    else:
        # If gh is slow the host may be GitHub, so its PRs must read as unknown and not as absent.
        found = "" if find_token(host, configured, _COMMAND_SECONDS) == "" else host
    remember("github-hosts", key, found)
    return found
