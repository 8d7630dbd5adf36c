"""A session's digest, from the cache and whatever its transcripts have gained since.

Where they have gained nothing, the fold and all that it needs are not even imported.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice

from msgspec import Struct, field

from sess.agents.client import Session, Transcript
from sess.agents.clients import client
from sess.agents.digest import Digest, Unfinished
from sess.agents.lines import LINE_LIMIT
from sess.agents.masking import holds_known_secret, holds_secret, learn_secrets, masked
from sess.agents.readers import Reader, RecordEvents
from sess.agents.texts import unmasked_text_at
from sess.base.cache import recall, remember
from sess.base.errors import SessError
from sess.base.files import size_label
from sess.base.notices import report_progress, warn
from sess.base.secrets import MASK
from sess.base.text import count

_CACHE = "digests"
# A read of more bytes than this shows its progress, and repays a second process.
_LONG_READ = 8 * 1024 * 1024
_RECORDS_PER_BATCH = 500
_BYTES_PER_SAVED_TURN = 500  # Saving a turn takes longer than reading this many bytes again.


class _Reading(Struct):
    """How far a session has been read. This is what the cache holds."""

    agent: str
    digest: Digest = field(default_factory=Digest)
    unfinished: Unfinished = field(default_factory=Unfinished)
    readers: dict[Transcript, Reader] = field(default_factory=dict)

    def holds_secret(self) -> bool:
        """Return whether a secret would be stored with it, as when a call that is still open holds one."""
        calls = [*self.unfinished.calls.values(), *self.unfinished.background_calls.values()]
        if any(MASK in masked(call.command) for call in calls if call.command):
            return True
        return holds_known_secret(self) or holds_secret([self.readers, calls])


def _cached_reading(key: str, transcripts: list[Transcript]) -> _Reading | None:
    """Return what has been read, if all of that is still there and unchanged."""
    reading = recall(_CACHE, key, _Reading)
    if reading and reading.readers.keys() <= set(transcripts):
        with suppress(OSError):
            if not any(reader.was_rewritten() for reader in reading.readers.values()):
                for position in reading.digest.secrets_at:
                    learn_secrets(unmasked_text_at(position))
                return reading
    return None


@contextmanager
def _reporting_errors(transcript: Transcript) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"{transcript.file}: {error.strerror or error}."
        if not transcript.by_subagent:
            hint = "Check the file, or pass --session none to work without the session."
            raise SessError(f"Cannot read the transcript {problem}", hint) from error
        warn(f"Cannot read the subagent transcript {problem}")


def _batches(reader: Reader) -> Iterator[tuple[list[RecordEvents], int, Reader | None]]:
    """Yield the new records in batches, each with how many bytes are left. The last brings the reader."""
    records = reader.read_new()
    batch = list(islice(records, _RECORDS_PER_BATCH))
    while len(batch) == _RECORDS_PER_BATCH:
        yield batch, reader.unread_size(), None
        batch = list(islice(records, _RECORDS_PER_BATCH))
    yield batch, 0, reader


def _long_read(reading: _Reading, transcript: Transcript, size: int) -> Iterator[RecordEvents]:
    """Yield the new records from a second process, which moves only its own copy of the reader along."""
    from sess.base import forks

    batches = _batches(reading.readers[transcript])
    for records, unread_size, reader in forks.ahead(batches) if forks.can_fork() else batches:
        yield from records
        report_progress("Reading the transcript", max(1 - unread_size / size, 0))
        if reader:
            reading.readers[transcript] = reader


def _fold(reading: _Reading, streams: Mapping[Transcript, Iterable[RecordEvents] | None]) -> None:
    if not any(streams.values()):
        return
    from sess.agents.fold.session import SessionFold

    fold = SessionFold(reading.agent, reading.digest, reading.unfinished)
    for transcript, records in streams.items():
        with _reporting_errors(transcript):
            rejected = fold.add_records(records or (), transcript.by_subagent)
            reading.readers[transcript].damaged += rejected
    fold.finish()


def _catch_up(reading: _Reading, session: Session, transcripts: list[Transcript], key: str | None) -> None:
    """Fold all that is new in the transcripts, and cache the settled part under `key` if that is worth it."""
    cost_of_saving = _BYTES_PER_SAVED_TURN * len(reading.digest.turns)
    backlog = 0
    streams = {}
    for transcript in transcripts:
        if transcript not in reading.readers:
            reading.readers[transcript] = client(session.agent).reader_type(session, transcript)
        reader = reading.readers[transcript]
        with _reporting_errors(transcript):
            size = reader.unread_size()
            backlog += size
            if size > _LONG_READ:
                streams[transcript] = _long_read(reading, transcript, size)
            elif size:
                streams[transcript] = reader.read_new()
    _fold(reading, streams)
    if key and backlog > cost_of_saving and not reading.holds_secret():
        remember(_CACHE, key, reading)
    _fold(reading, {transcript: reader.read_unsettled() for transcript, reader in reading.readers.items()})


def _report_losses(reader: Reader) -> None:
    file = reader.transcript.file
    if reader.damaged:
        what = "damaged or unknown record" if reader.transcript.key else "damaged line"
        warn(f"Skipped {count(reader.damaged, what)} in {file}.")
    if reader.unknown and reader.warns_of_unknown:
        warn(f"Skipped {count(reader.unknown, 'record')} of an unknown kind in {file}.")
    if reader.oversized:
        warn(f"Skipped {count(reader.oversized, 'line')} over {size_label(LINE_LIMIT)} in {file}.")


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
    reading = _cached_reading(key, transcripts) or _Reading(session.agent)
    secrets_before = len(reading.digest.secrets_at)
    _catch_up(reading, session, transcripts, key if save else None)
    if len(reading.digest.secrets_at) > secrets_before and holds_known_secret(reading.digest):
        # The secret was used before a prompt gave it away. A second read masks it from the start.
        reading = _Reading(session.agent)
        _catch_up(reading, session, transcripts, key if save else None)
    own_reader = reading.readers[transcripts[0]]
    if not own_reader.understood and own_reader.damaged + own_reader.unknown:
        raise SessError(
            f"Nothing in {session.transcript} is understood: this version of {owner.title}'s transcript is "
            "unsupported, or the file is damaged.",
            "Upgrade sess, or pass --session none to work without the session.",
        )
    if not quiet:
        for reader in reading.readers.values():
            _report_losses(reader)
    own_reader.complete(reading.digest)
    return reading.digest
