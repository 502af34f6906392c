import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.parsing import without_tags


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("<think>Hm.</think>So:\n<ANSWER>5</ANSWER>\n<CONFIDENCE>7</CONFIDENCE>", "So:\n5"),
        ("<CONFIDENCE>7\nThe capital is <ANSWER>Canberra</ANSWER>.", "The capital is Canberra."),
        ("<ANSWER>5</ANSWER><CONFIDENCE>8, as I recall it from many places</CONFIDENCE>", "5"),
        ("It is so.<ANSWER>5</ANSWER><CONFIDENCE>7</CONFIDENCE>Because.", "It is so. 5 Because."),
        ("< answer >a < b</ ANSWER>", "a < b"),
    ],
)
def test_only_our_tags_and_the_confidence_go(reply, shown):
    assert without_tags(reply) == shown


@given(st.text().filter(lambda text: not {*text} & {*"<[\\"}).map(str.strip))
def test_an_answer_comes_through_whole(answer):
    assert without_tags(f"<ANSWER>{answer}</ANSWER>\n<CONFIDENCE>3</CONFIDENCE>") == answer
