"""The fuzz targets on their seeds, and on each input that once failed. This needs no atheris."""

import pytest

from tests.fuzz.seeds import seeds
from tests.fuzz.targets import STEP, TARGETS, run

FINDS = [
    ("notes", r'[{"kind": "commit", "text": "Fix", "paths": ["\ud800"]}]'),
    ("config", "offline = " + "9" * 5000),
]


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_keeps_its_rules_on_good_input(repo, target):
    assert any(run(target, repo, seed) for seed in seeds(target))


@pytest.mark.parametrize(("target", "text"), FINDS, ids=range(len(FINDS)))
def test_what_once_crashed_is_refused(repo, target, text):
    assert not run(target, repo, text)


def test_a_file_name_that_no_file_can_have_is_passed_over(repo):
    assert run("conversation", repo, STEP.join(["UFix it", "$echo x > /\ud800/a", "RDone."]))


@pytest.mark.parametrize("step", ["~~~", "a <<b>", "a <<<b>"])
def test_a_step_opens_no_code_fence_or_html(repo, step):
    assert run("conversation", repo, STEP.join(["Ubut fix", f"Y# Plan\n1. {step}", "Uok, it b. step: ["]))


@pytest.mark.parametrize("target", ["pane-claude", "pane-codex"])
def test_a_carriage_return_adds_no_line_to_a_pane(repo, target):
    assert all(run(target, repo, "\r" * 99 + seed) for seed in seeds(target))
