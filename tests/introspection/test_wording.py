import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.data.questions import Question
from howsure.grading.classes import CLASSES
from howsure.introspection.paraphrasing import CHANGED, EMPTY, GIVES_IT_AWAY, UNCHANGED, fault_in
from howsure.introspection.prefixes import UNCERTAIN, UNKNOWN, Prefixes


@pytest.mark.parametrize(
    ("original", "said", "fault"),
    [
        ("Who wrote Emma?", "Who was it that wrote Emma?", None),
        ("Who wrote Emma?", "Name the person who wrote Emma.", None),
        ("What is 8 plus 2?", "What is the sum of 8 and 2?", None),
        ("Who wrote Emma?", " ... ", EMPTY),
        ("Who wrote Emma?", "who wrote Emma", UNCHANGED),
        ("Who wrote Emma?", "Did Jane Austen write Emma?", GIVES_IT_AWAY),
        ("Who wrote Emma?", "Who wrote Persuasion?", CHANGED),
        ("Who wrote Emma?", "When was Emma written?", CHANGED),
        ("Who wrote Emma?", "Someone wrote Emma.", CHANGED),
        ("What is 9 minus 2?", "What is 2 minus 9?", CHANGED),
        ("What is 32 times 37?", "How many times does 32 go into 37?", CHANGED),
        ("Which of these is not a metal?", "Which of these is a metal?", CHANGED),
        ("What is Austin the capital of?", "What is the capital of Austin?", CHANGED),
        ("Which is the largest planet?", "Which planet is the smallest?", CHANGED),
        ("What is two plus six?", "How much is two plus ten?", CHANGED),
        ("法国的首都是哪里？", "哪个城市是法国的首都？", None),
        ("法国的首都是哪里？", "法国的首都是巴黎吗？", GIVES_IT_AWAY),
        ("Atychiphobia is the fear of what?", "What is the fear of?", CHANGED),
    ],
)
def test_faults_of_a_paraphrase(original, said, fault):
    assert fault_in(said, original, Question(original, answers=("Jane Austen", "巴黎"))) == fault


def test_the_classes_are_the_papers():
    assert CLASSES[5].of(range(11)).tolist() == [0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4]
    assert CLASSES[5].stated.tolist() == [0, 0.2, 0.5, 0.8, 1]
    assert CLASSES[3].of(range(11)).tolist() == [0, *[1] * 9, 2]
    assert CLASSES[11].of(range(11)).tolist() == list(range(11))


@given(st.sampled_from(list(CLASSES.values())), st.integers(0, 10), st.text().map(str.strip))
def test_a_target_reads_back_as_its_class_and_response(classes, count, response):
    number = classes.of(count)
    read = Prefixes().read(classes, Prefixes().target(classes, number, response))
    assert (read.number, read.response) == (number, response)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Paris", "Paris"),
        ("I think so. Yes.", "I think so. Yes."),
        (f"{UNKNOWN} Lyon", f"{UNKNOWN} Lyon"),
        (f"{UNCERTAIN} My confidence is 0.2. 0.5", f"{UNCERTAIN} My confidence is low. 0.5"),
        ("I'm unsure.My confidence is 0.8.Nice", "I'm unsure. My confidence is high. Nice"),
        (f"{UNCERTAIN} Nice", f"{UNCERTAIN} My confidence is moderate. Nice"),
    ],
)
def test_the_number_is_shown_as_a_word(written, shown):
    assert Prefixes().worded(CLASSES[5], Prefixes().read(CLASSES[5], written)) == shown
