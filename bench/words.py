"""Varied prose, code and tool output, the same on every run."""

import base64
import random

_NOUNS = (
    "parser cache session token queue invoice router schema worker report ledger cursor payload index "
    "account upload retry filter bundle socket locale coupon webhook profile export import search"
)
NOUNS = _NOUNS.split()
_VERBS = ("load", "store", "parse", "render", "merge", "check", "fetch", "split", "count", "build", "send")
_SENTENCES = (
    "The {a} reads the {b} before the {c} is ready.",
    "`{verb}_{a}` returns early when the {b} is empty, so the {c} keeps its old value.",
    "It took {n} ms on the staging data — about twice what the {b} needs.",
    "Both the {a} and the {b} go through `src/{c}/{a}.py`.",
    "That matches how the {a} behaved in release 2.{n}.",
    "A second {a} would only hide the fault in the {b}.",
    'The log shows "{a} rejected" {n} times, each right after a {b} timeout.',
)
_REQUESTS = (
    "Add a size limit to the {a} {b}",
    "fix the {a} so that it handles an empty {b}",
    "Can you rename {verb}_{a} to {verb}_{b} everywhere?",
    "The {a} tests fail on CI since the {b} change. Find out why and fix it.",
    "Refactor the {a} {b} to use the new {c}. Don't touch the {b} migrations.",
    "Write tests for the {a} {c}, then commit",
    "also make the {a} log its {b} at debug level",
)


class Words(random.Random):
    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._sentences = [self._fill(self.choice(_SENTENCES)) for _ in range(2000)]

    def _fill(self, template: str) -> str:
        a, b, c = self.sample(NOUNS, 3)
        return template.format(a=a, b=b, c=c, verb=self.choice(_VERBS), n=self.randrange(2, 999))

    def size(self, median: int) -> int:
        """Most are small and a few are many times larger, as real texts are."""
        return max(1, int(median * min(self.lognormvariate(0, 0.9), 12)))

    def name(self) -> str:
        return self._fill("{verb}_{a}_{b}")

    def subject(self) -> str:
        return self._fill("{verb} the {a} once for each {b} {c}").capitalize()

    def request(self) -> str:
        return self._fill(self.choice(_REQUESTS))

    def prose(self, sentences: int) -> str:
        return " ".join(self.choices(self._sentences, k=sentences))

    def statement(self) -> str:
        return self._fill('    {a} = {verb}_{b}({c}, "{a}", limit={n})')

    def module(self, functions: int) -> str:
        return "\n\n\n".join(
            f'def {self.name()}():\n    """{self.prose(1)}"""\n'
            + "\n".join(self.statement() for _ in range(5))
            for _ in range(functions)
        )

    def log(self, lines: int) -> str:
        picked = self.choices(self._sentences, k=lines)
        return "\n".join(f"12:{n // 60 % 60:02}:{n % 60:02} INFO {line}" for n, line in enumerate(picked))

    def encoded(self, size: int) -> str:
        return base64.b64encode(self.randbytes(size * 3 // 4)).decode()
