"""Asking many questions at once: from the cache, else in parallel batches under one deadline."""

import os
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sess.base.cache import recall, remember
from sess.base.progress import report_progress
from sess.base.text import one_line
from sess.repo.github import hosts, transport
from sess.repo.github.query import OPTIONAL, Node, Question, alias, build_query, nodes
from sess.repo.github.transport import Account, NoAnswerError

_BATCH = 10
_AT_ONCE = 8
_UNSETTLED_AGE = 10  # GitHub works out `mergeable` within seconds of being asked.
_PAUSE_AFTER_FAILURE = 30


class Answer(NamedTuple):
    repository: Node | None = None  # None where GitHub did not answer, for `reason`.
    viewer: str = ""
    reason: str = ""


class _Cached(NamedTuple):
    at: float
    version: str
    answer: Answer


def _field_errors(reply: Node, name: str) -> list[Node]:
    """A number that is no pull request is an answer, not an error."""
    return [
        error
        for error in reply.get("errors") or ()
        if (not reply.get("data") or (error.get("path") or [name])[0] == name)
        and (error.get("type"), error.get("path")) != ("NOT_FOUND", [name, "pullRequest"])
    ]


def _failed_parts(errors: Sequence[Node]) -> set[str]:
    """The optional fragments to blame, or nothing if something else failed too."""
    blamed = [
        {part for part, fields in OPTIONAL.items() if fields & set(error.get("path") or ())}
        # An older Enterprise Server rejects the whole query for a field that it lacks.
        or ({"Queue"} if "mergequeue" in str(error.get("message")).lower() else set())
        for error in errors
    ]
    return set().union(*blamed) if all(blamed) else set()


def _failure(question: Question, errors: Sequence[Node], token: str) -> Answer:
    host, owner, name = question.repository
    if any(error.get("type") == "NOT_FOUND" for error in errors):
        return Answer(reason=f"the token cannot see {owner}/{name} on {host}")
    said = str(errors[0].get("message")).replace(token, "…") if errors else "nothing"
    return Answer(reason=f"{host} answered for {owner}/{name}: {one_line(said, 120).rstrip('.')}")


class GitHub:
    """One command's dealings with GitHub. No question is sent twice."""

    def __init__(self, named_hosts: Sequence[str], deadline: float, max_age: float) -> None:
        self._named_hosts, self._deadline, self._max_age = named_hosts, deadline, max_age
        self._expires = time.monotonic() + deadline
        self._accounts: dict[str, Account] = {}
        self._answers: dict[Question, Answer] = {}
        self._refused: dict[str, NoAnswerError] = {}
        self._slots = threading.Semaphore(_AT_ONCE)

    def __getitem__(self, question: Question) -> Answer:
        return self._answers.get(question, Answer(reason="it was not asked"))

    def ask(self, questions: Iterable[Question], versions: Mapping[Question, str] | None = None) -> None:
        """A cached answer is passed over when its question's version has changed, as after a push."""
        versions, missing = versions or {}, []
        for question in dict.fromkeys(each for each in questions if each not in self._answers):
            cached = recall("github", self._key(question), _Cached)
            if cached and self._is_fresh(cached) and cached.version == versions.get(question, cached.version):
                self._answers[question] = cached.answer
            else:
                missing.append(question)
        for question, answer in self._fetch(missing).items():
            self._answers[question] = answer
            if answer.repository:
                remember(
                    "github", self._key(question), _Cached(time.time(), versions.get(question, ""), answer)
                )

    @staticmethod
    def _key(question: Question) -> str:
        return repr((hosts.endpoint(question.repository.host, os.environ), question))

    def _is_fresh(self, cached: _Cached) -> bool:
        unsettled = any(
            each.get("mergeable") == "UNKNOWN" for each in nodes(cached.answer.repository, "open")
        )
        return (
            0 <= time.time() - cached.at < min(self._max_age, _UNSETTLED_AGE if unsettled else self._max_age)
        )

    def _left(self) -> float:
        return max(self._expires - time.monotonic(), 0)

    def _account(self, host: str) -> Account:
        if host not in self._accounts:
            token = hosts.find_token(host, self._named_hosts, self._left())
            self._accounts[host] = Account(host, hosts.endpoint(host, os.environ), token)
        return self._accounts[host]

    def _obstacle(self, account: Account) -> str | None:
        if not account.token:
            variables = hosts.token_variables(account.host, self._named_hosts, os.environ)
            setting = f"set {variables[0]} or " if variables else ""
            return f"there is no token for {account.host}; {setting}run `gh auth login`"
        if not (account.token.isascii() and account.token.isprintable()):
            return f"the token for {account.host} holds characters that no token has"
        return transport.paused(account, self._deadline)

    def _fetch(self, questions: Sequence[Question]) -> dict[Question, Answer]:
        answers: dict[Question, Answer] = {}
        batches = []
        for host in dict.fromkeys(each.repository.host for each in questions):
            account, own = self._account(host), [each for each in questions if each.repository.host == host]
            if obstacle := self._obstacle(account):
                answers |= dict.fromkeys(own, Answer(reason=obstacle))
            else:
                batches += [(account, own[at : at + _BATCH]) for at in range(0, len(own), _BATCH)]
        return answers | self._run(batches) if batches else answers

    def _run(self, batches: Sequence[tuple[Account, Sequence[Question]]]) -> dict[Question, Answer]:
        left = self._left()
        transport.load_transport()
        self._expires = time.monotonic() + left  # The deadline is for the network, not for an import.
        arrived: dict[Question, Answer] = {}
        # The transport's own timeout is per read, so a slow reply is abandoned with its thread.
        threads = [
            threading.Thread(target=self._send, args=(*each, arrived), daemon=True) for each in batches
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive() and self._left():
                report_progress("Asking GitHub")
                thread.join(min(self._left(), 0.2))
        answers = dict(arrived)
        for account, questions in batches:
            late = f"{account.host} did not answer within {self._deadline:g} s"
            if refusal := self._refused.get(account.host):
                transport.pause(account, refusal.reason, refusal.pause)
            elif left > self._deadline / 2 and not answers:
                transport.pause(account, late, _PAUSE_AFTER_FAILURE, waited=self._deadline)
            answers = dict.fromkeys(questions, Answer(reason=late)) | answers
        return answers

    def _post(self, account: Account, request: Node) -> Node:
        with self._slots:
            if account.host in self._refused:
                raise self._refused[account.host]
            return transport.post(account, request, self._left() + 1)

    def _send(
        self,
        account: Account,
        questions: Sequence[Question],
        arrived: dict[Question, Answer],
        without: frozenset[str] = frozenset(),
    ) -> None:
        """Add the answers to `arrived`. What fails is asked again in halves, or without the failed part."""
        if not self._left():
            return
        try:
            reply = self._post(account, build_query(questions, without))
            again, failed = _read_reply(reply, questions, arrived, account.token)
        except NoAnswerError as error:
            if error.too_heavy and len(questions) > 1:
                for half in (questions[: len(questions) // 2], questions[len(questions) // 2 :]):
                    self._send(account, half, arrived, without)
                return
            if error.pause or error.too_heavy:
                error.pause = error.pause or _PAUSE_AFTER_FAILURE
                self._refused[account.host] = error
            arrived.update(dict.fromkeys(questions, Answer(reason=error.reason)))
        except (AttributeError, KeyError, TypeError):
            arrived.update(dict.fromkeys(questions, Answer(reason=f"{account.host} sent a malformed reply")))
        else:
            if failed - without:
                self._send(account, again, arrived, without | failed)


def _read_reply(
    reply: Node, questions: Sequence[Question], arrived: dict[Question, Answer], token: str
) -> tuple[list[Question], set[str]]:
    """Add the answers to `arrived`. Returns the questions worth asking again, and the parts to leave out."""
    data, again = reply.get("data") or {}, []
    failed: set[str] = set()
    for index, question in enumerate(questions):
        errors, repository = _field_errors(reply, alias(index)), data.get(alias(index))
        if isinstance(repository, dict) and not errors:
            arrived[question] = Answer(repository, (data.get("viewer") or {}).get("login", ""))
            continue
        arrived[question] = _failure(question, errors, token)
        if parts := _failed_parts(errors):
            again.append(question)
            failed |= parts
    return again, failed
