"""Which hosts are GitHub, where their API is, and which token is theirs."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence

from sess.base.cache import recall, remember

_CLOUD_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_TOOL_SECONDS = 2.5
_RECOGNISED_FOR = 60


def _is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def bare_host(text: str) -> str:
    """The host name alone, from a name or a URL."""
    return re.split("[/:]", text.strip().lower().rpartition("://")[2])[0]


def endpoint(host: str, environment: Mapping[str, str]) -> str:
    usual = f"https://api.{host}/graphql" if _is_cloud(host) else f"https://{host}/api/graphql"
    return environment.get("SESS_GITHUB_API", "").strip() or usual


def _named_servers(configured: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """The Enterprise servers that the user has named, GH_HOST first."""
    hosts = map(bare_host, (environment.get("GH_HOST", ""), *configured))
    return [host for host in hosts if host and not _is_cloud(host)]


def token_variables(host: str, configured: Sequence[str], environment: Mapping[str, str]) -> tuple[str, ...]:
    """The variables that may hold this host's token. The Enterprise ones belong to one server only."""
    if _is_cloud(host):
        return _CLOUD_VARIABLES
    return _SERVER_VARIABLES if [host] == _named_servers(configured, environment)[:1] else ()


def _output(*command: str, seconds: float = _TOOL_SECONDS) -> str:
    # Asked about any host at all, gh would hand back an Enterprise token from the environment.
    tokens = (*_CLOUD_VARIABLES, *_SERVER_VARIABLES)
    environment = {name: value for name, value in os.environ.items() if name not in tokens}
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=seconds
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def find_token(host: str, configured: Sequence[str], seconds: float) -> str:
    """Empty where there is none."""
    values = (os.environ.get(name, "").strip() for name in token_variables(host, configured, os.environ))
    return next(filter(None, values), "") or _output(
        "gh", "auth", "token", "--hostname", host, seconds=seconds
    )


def _by_name(host: str, configured: Sequence[str]) -> str | None:
    host = re.sub(r"^(?:ssh|www)\.(?=github\.com$)", "", host)
    return host if _is_cloud(host) or host in _named_servers(configured, os.environ) else None


def _ssh_hostname(alias: str) -> str:
    found = re.search(r"^hostname (\w[\w.-]*)$", _output("ssh", "-G", alias), re.MULTILINE)
    return found[1].lower() if found else alias


def github_host(host: str, configured: Sequence[str], *, over_ssh: bool) -> str | None:
    """The GitHub host that a remote's `host` stands for: a known name, an ssh alias, or a login of gh's."""
    if known := _by_name(host, configured):
        return known
    key = f"{host} {over_ssh}"
    at, real, logged_in = recall("github-hosts", key, tuple) or (0, host, False)
    if not 0 <= time.time() - at < _RECOGNISED_FOR:
        real = _ssh_hostname(host) if over_ssh else host
        worth_asking = not _by_name(real, configured) and shutil.which("gh")
        logged_in = bool(worth_asking and _output("gh", "auth", "token", "--hostname", real))
        remember("github-hosts", key, (time.time(), real, logged_in))
    return _by_name(real, configured) or (real if logged_in else None)
