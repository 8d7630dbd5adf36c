"""A session's digest, from the cache and whatever its transcripts have gained since."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from sess.agents.client import Follower, Session, Transcript
from sess.agents.clients import client
from sess.agents.digest import Digest, Job
from sess.agents.events import Event
from sess.agents.fold.session import Fold
from sess.agents.lines import LINE_LIMIT
from sess.agents.masking import holds_known_secret, holds_secret, learn_secrets
from sess.agents.positions import Position
from sess.agents.texts import unmasked_text_at
from sess.agents.unconfirmed import drop_unconfirmed_files
from sess.base import forks, processes
from sess.base.cache import recall, remember
from sess.base.errors import SessError
from sess.base.files import size_label
from sess.base.notices import report_progress, warn
from sess.base.text import count

_CACHE = "digests"
# A read of more bytes than this shows its progress, and repays a second process.
_LONG_READ = 8 * 1024 * 1024
_RECORDS_PER_BATCH = 200
_BYTES_PER_SAVED_TURN = 500  # Saving a turn takes longer than reading this many bytes again.


class UnsupportedTranscriptError(SessError):
    def __init__(self, path: Path, title: str) -> None:
        super().__init__(
            f"Nothing in {path} is understood: this version of {title}'s transcript is unsupported, "
            "or the file is damaged.",
            "Upgrade sess, or pass --session none to work without the session.",
        )


class _Reading(Struct):
    """How far a session has been read. This is what the cache holds."""

    fold: Fold = field(default_factory=Fold)
    followers: dict[Transcript, Follower] = field(default_factory=dict)
    rejected: Counter[Transcript] = field(default_factory=Counter)  # Events that the fold could not take.

    def unread_size(self) -> int:
        return sum(follower.unread_size() for follower in self.followers.values())

    def holds_secret(self) -> bool:
        """Return whether a secret would be stored with it, as when a call that is still open holds one."""
        return holds_known_secret(self) or holds_secret([self.followers, self.fold.unmasked_state()])

    def can_go_on(self, transcripts: list[Transcript]) -> bool:
        """Return whether all that was read is still there, unchanged."""
        if not self.followers.keys() <= set(transcripts):
            return False
        return not any(follower.was_rewritten() for follower in self.followers.values())


def _cached_reading(key: str, transcripts: list[Transcript]) -> _Reading:
    reading = recall(_CACHE, key, _Reading)
    if reading is None or not reading.can_go_on(transcripts):
        return _Reading()
    for position in reading.fold.digest.secrets_at:
        learn_secrets(unmasked_text_at(position))
    return reading


class _Batch(NamedTuple):
    records: list[tuple[Position, Sequence[Event]]]
    unread_size: int  # Of this transcript, after these records.
    follower: Follower | None  # The last batch has it, since a child process moves only its own copy along.


def _batches(follower: Follower) -> Iterator[_Batch]:
    new_records = follower.read_new()
    while records := list(islice(new_records, _RECORDS_PER_BATCH)):
        yield _Batch(records, follower.unread_size(), None)
    yield _Batch([], 0, follower)


def _follow(reading: _Reading, transcript: Transcript, may_fork: bool) -> None:
    """Fold the new records of one transcript."""
    size = reading.followers[transcript].unread_size()
    batches = _batches(reading.followers[transcript])
    if size > _LONG_READ and may_fork and forks.can_fork():
        batches = forks.ahead(batches)
    for batch in batches:
        for position, events in batch.records:
            rejected = reading.fold.apply(position, events, transcript.by_subagent)
            if rejected:
                reading.rejected[transcript] += rejected
        if batch.follower:
            reading.followers[transcript] = batch.follower
        if size > _LONG_READ:
            report_progress("Reading the transcript", max(1 - batch.unread_size / size, 0))


def _catch_up(reading: _Reading, session: Session, transcripts: list[Transcript], may_fork: bool) -> int:
    """Fold all that is new in the transcripts, and return how many bytes that was."""
    for transcript in transcripts:
        if transcript not in reading.followers:
            reading.followers[transcript] = client(session.agent).follower(session, transcript)
    backlog = reading.unread_size()
    for transcript in transcripts:
        try:
            _follow(reading, transcript, may_fork)
        except OSError as error:
            if not transcript.by_subagent:
                raise SessError(
                    f"Cannot read the transcript {transcript.file}: {error.strerror or error}.",
                    "Check the file, or pass --session none to work without the session.",
                ) from error
            warn(f"Cannot read the subagent transcript {transcript.file}: {error.strerror or error}.")
    reading.fold.finish()
    return backlog


def _read_on(reading: _Reading, session: Session, transcripts: list[Transcript]) -> tuple[_Reading, int]:
    """Return the reading brought up to date, and how many bytes that took."""
    secrets_before = len(reading.fold.digest.secrets_at)
    try:
        backlog = _catch_up(reading, session, transcripts, may_fork=True)
    except forks.ChildFailedError:  # A read in this process meets any error first hand.
        reading, secrets_before = _Reading(), 0
        backlog = _catch_up(reading, session, transcripts, may_fork=False)
    if len(reading.fold.digest.secrets_at) > secrets_before and holds_known_secret(reading.fold):
        # The secret was used before a prompt gave it away. A second read masks it from the start.
        reading = _Reading()
        backlog = _catch_up(reading, session, transcripts, may_fork=False)
    return reading, backlog


def _report_losses(reading: _Reading) -> None:
    for transcript, follower in reading.followers.items():
        damaged = follower.damaged + reading.rejected[transcript]
        if damaged:
            what = "damaged or unknown record" if transcript.key else "damaged line"
            warn(f"Skipped {count(damaged, what)} in {transcript.file}.")
        if follower.unknown:
            warn(f"Skipped {count(follower.unknown, 'record')} of an unknown kind in {transcript.file}.")
        if follower.oversized:
            lines = count(follower.oversized, "line")
            warn(f"Skipped {lines} over {size_label(LINE_LIMIT)} in {transcript.file}.")


def _has_vanished(job: Job) -> bool:
    """Return whether a job's process is gone. A client that records a pid may never record the job's end."""
    if job.outcome or not job.pid:
        return False
    return not processes.is_running(job.pid, started_by=job.started)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many objects and no cycles, so looking for cycles meanwhile costs a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def read_digest(session: Session, *, quiet: bool = False, save: bool = True) -> Digest:
    """Return the session's digest, which is empty before its first prompt.

    `quiet` leaves out the warnings about skipped lines, for a session that the command is not about.
    Without `save` the cache is left as it is, for a session that will hardly be read again.
    """
    if session.transcript is None:
        return Digest()
    owner = client(session.agent)
    transcripts = owner.transcripts(session)
    key = f"{session.agent}:{session.id}:{session.transcript}"
    reading = _cached_reading(key, transcripts)
    cost_of_saving = _BYTES_PER_SAVED_TURN * len(reading.fold.digest.turns)
    reading, backlog = _read_on(reading, session, transcripts)
    if save and backlog > cost_of_saving and not reading.holds_secret():
        remember(_CACHE, key, reading)
    if reading.followers[transcripts[0]].is_unsupported():
        raise UnsupportedTranscriptError(session.transcript, owner.title)
    if not quiet:
        _report_losses(reading)
    digest = reading.fold.digest
    digest.jobs = {job.id: job for job in digest.jobs.values() if not _has_vanished(job)}
    drop_unconfirmed_files(digest)
    return digest
