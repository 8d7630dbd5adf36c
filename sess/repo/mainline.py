"""Which branch is the main line."""

from typing import NamedTuple

from sess.repo.git import Git

_USUAL_NAMES = ("main", "master", "trunk")


class MainLine(NamedTuple):
    name: str
    local: str | None  # Full ref names, where they exist.
    remote: str | None

    @property
    def refs(self) -> list[str]:
        return [ref for ref in (self.local, self.remote) if ref]


def find_main_line(git: Git, configured: str | None) -> MainLine | None:
    """The setting, else what a remote's HEAD points at, else the first usual name that exists."""
    listing = git.out("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
    targets = dict(line.partition(" ")[::2] for line in listing.split("\n") if line)
    remote_refs = sorted(
        (ref for ref in targets if ref.startswith("refs/remotes/") and ref.count("/") > 2),
        key=lambda ref: not ref.startswith("refs/remotes/origin/"),
    )
    defaults = [targets[ref].split("/", 3)[-1] for ref in remote_refs if targets[ref] in targets]
    for name in [configured] if configured else [*defaults, *_USUAL_NAMES]:
        local = f"refs/heads/{name}" if f"refs/heads/{name}" in targets else None
        remote = next((ref for ref in remote_refs if ref.split("/", 3)[3] == name), None)
        if local or remote:
            return MainLine(name, local, remote)
    return None
