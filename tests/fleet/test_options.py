import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.events import Option, Question
from sess.base.errors import UsageError
from sess.fleet.options import match_answers
from sess.fleet.prompts import Answer


def question(header, *labels, multi=False):
    return Question(f"{header}?", header, tuple(map(Option, labels)), multi)


STORE = question("Store", "Postgres (Recommended)", "SQLite", "a=b")
CHECKS = question("Checks", "Lint", "Tests", multi=True)
PUSH, TAG = question("Push", "Yes", "No"), question("Tag", "Yes", "No")


@pytest.mark.parametrize(
    ("questions", "labels", "texts", "answers"),
    [
        ([STORE], [" postgres "], [], [Answer((0,))]),
        ([STORE], ["a=b"], [], [Answer((2,))]),
        ([question("Port", "2", "1")], ["1"], [], [Answer((1,))]),
        ([question("Case", "a", "A")], ["A"], [], [Answer((1,))]),
        ([STORE], [], ["SQLite"], [Answer((), "SQLite")]),
        ([CHECKS], ["Tests", "Lint"], ["Fuzz"], [Answer((0, 1), "Fuzz")]),
        ([STORE, CHECKS], ["Lint", "SQLite"], [], [Answer((1,)), Answer((0,))]),
        ([STORE, CHECKS], ["Lint"], ["Redis"], [Answer((), "Redis"), Answer((0,))]),
        ([PUSH, TAG], ["No", "Yes"], [], [Answer((1,)), Answer((0,))]),
        ([PUSH, TAG], ["Yes", "Yes"], [], [Answer((0,)), Answer((0,))]),
        ([PUSH, TAG], ["tag=No"], ["Later"], [Answer((), "Later"), Answer((1,))]),
        ([PUSH, TAG], ["2=No", "1=Yes"], [], [Answer((0,)), Answer((1,))]),
    ],
)
def test_labels_and_texts_find_their_questions(questions, labels, texts, answers):
    assert match_answers(questions, labels, texts) == answers


@pytest.mark.parametrize(
    ("questions", "labels", "texts", "complaint"),
    [
        ([STORE], ["1"], [], "not an option"),
        ([STORE], ["SQL"], [], "not an option"),
        ([STORE], ["SQLite", "Postgres"], [], "one answer"),
        ([STORE], ["SQLite"], ["and more"], "one answer"),
        ([STORE, CHECKS], ["SQLite"], [], "one answer"),
        ([PUSH, TAG], ["Yes"], ["Later"], "more than one way"),
        ([PUSH, TAG], ["Yes"] * 5000, [], "one answer"),
    ],
)
def test_nothing_is_guessed(questions, labels, texts, complaint):
    with pytest.raises(UsageError, match=complaint):
        match_answers(questions, labels, texts)


@given(
    st.lists(st.lists(st.sampled_from("abcd"), min_size=2, unique=True), min_size=1, max_size=4), st.data()
)
def test_one_label_for_each_question_in_order_always_fits(offered, data):
    questions = [question(f"Q{index}", *labels) for index, labels in enumerate(offered)]
    picks = [data.draw(st.sampled_from(labels)) for labels in offered]
    expected = [Answer((labels.index(pick),)) for labels, pick in zip(offered, picks, strict=True)]
    assert match_answers(questions, picks, []) == expected
