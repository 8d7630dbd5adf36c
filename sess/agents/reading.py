"""A session's digest, from the cache and whatever its transcripts have gained since."""

import gc
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sess.agents.client import Session
from sess.agents.clients import client
from sess.agents.digest import Digest
from sess.agents.fold.conversation import Fold
from sess.agents.following import NEVER_READ, Batch, Place, has_only_grown, new_batches, unread_size
from sess.agents.lines import LINE_LIMIT, Parser, parser_for
from sess.base import processes
from sess.base.cache import recall, remember
from sess.base.errors import SessError
from sess.base.files import size_label
from sess.base.notices import warn
from sess.base.progress import report_progress
from sess.base.text import count

_SHELF = "digests"
_LONG_READ = 8 * 1024 * 1024  # From here on it shows progress, and repays a second process.
_BYTES_PER_SAVED_TURN = 500  # Saving a turn takes longer than reading this much again.


class UnsupportedTranscriptError(SessError):
    def __init__(self, path: Path, title: str) -> None:
        super().__init__(
            f"Nothing in {path} is understood: this version of {title}'s transcript is unsupported, "
            "or the file is damaged.",
            "Upgrade sess, or pass --session none to work without the session.",
        )


@dataclass(slots=True, repr=False, eq=False)
class _Reading:
    """What is cached between calls."""

    fold: Fold = field(default_factory=Fold)
    places: dict[str, Place] = field(default_factory=dict)
    rejected: Counter[str] = field(default_factory=Counter)  # Events that the fold could not take, by file.


def _batches_of(place: Place, parse: Parser) -> Iterator[Batch]:
    try:
        yield from new_batches(place, parse)
    except OSError as error:
        if not place.by_subagent:
            raise SessError(
                f"Cannot read the transcript {place.path}: {error.strerror}.",
                "Check the file, or pass --session none to work without the session.",
            ) from error
        place.stamp = NEVER_READ
        warn(f"Cannot read the subagent transcript {place.path}: {error.strerror}.")


def _batches(places: dict[str, Place], backlog: int) -> Iterator[Batch]:
    """On a long read, a second process makes the events while this one folds them."""
    parse, stamps = parser_for(backlog), {path: place.stamp for path, place in places.items()}
    if backlog > _LONG_READ:
        from sess.base.forks import ahead

        for batch in ahead(each for place in places.values() for each in new_batches(place, parse)):
            places[batch.place.path] = batch.place
            yield batch
    for path, place in places.items():
        if place.stamp == stamps[path]:  # One that was read to its end may since have been replaced.
            yield from _batches_of(place, parse)


def _catch_up(session: Session, transcript: Path, reading: _Reading) -> bool:
    """Whether enough was new to be worth saving."""
    owner, places, changed = client(session.agent), reading.places, False
    cost_of_saving = _BYTES_PER_SAVED_TURN * len(reading.fold.digest.turns)
    for path in (transcript, *owner.subagent_transcripts(session)):
        if str(path) not in places:
            places[str(path)] = Place(str(path), owner.reader(session, path), path is not transcript)
    left = {path: unread_size(place) for path, place in places.items()}
    backlog = sum(left.values())
    for batch in _batches(places, backlog):
        place, changed = batch.place, True
        reading.rejected[place.path] += reading.fold.apply(batch.events, place.by_subagent)
        if backlog > _LONG_READ:
            left[place.path] = unread_size(place)
            report_progress("Reading the transcript", max(1 - sum(left.values()) / backlog, 0))
    if changed:
        reading.fold.finish()
    return changed and backlog >= cost_of_saving


def _report_losses(reading: _Reading) -> None:
    for path, place in reading.places.items():
        if damaged := place.damaged + reading.rejected[path]:
            warn(f"Skipped {count(damaged, 'damaged line')} in {path}.")
        if place.oversized:
            warn(f"Skipped {count(place.oversized, 'line')} over {size_label(LINE_LIMIT)} in {path}.")


def _without_exited_jobs(digest: Digest) -> Digest:
    """A client that records a job's pid may never record its end."""
    digest.jobs = {
        key: job
        for key, job in digest.jobs.items()
        if job.outcome or not job.pid or processes.is_running(job.pid, started_by=job.started)
    }
    return digest


def _cached(key: str) -> _Reading:
    """A file that gave nothing, as when it is unreadable, is no reason to read the others again."""
    reading = recall(_SHELF, key, _Reading) or _Reading()
    reading.places = {
        path: place
        for path, place in reading.places.items()
        if place.stamp != NEVER_READ or place.offset or place.has_content
    }
    return reading if all(map(has_only_grown, reading.places.values())) else _Reading()


def read_digest(session: Session, *, quiet: bool = False) -> Digest:
    """Empty before the first prompt. `quiet` drops the warnings, for a session that is not the subject."""
    transcript = session.transcript
    if transcript is None:
        return Digest()
    key = f"{session.agent}:{session.id}:{transcript}"
    was_collecting = gc.isenabled()
    gc.disable()  # Nothing here makes cycles, and looking for them slows a long read.
    try:
        reading = _cached(key)
        if _catch_up(session, transcript, reading):
            remember(_SHELF, key, reading)
    finally:
        if was_collecting:
            gc.enable()
    main = reading.places[str(transcript)]
    if main.has_content and not main.reader.understood:
        raise UnsupportedTranscriptError(transcript, client(session.agent).title)
    if not quiet:
        _report_losses(reading)
    return _without_exited_jobs(reading.fold.digest)
