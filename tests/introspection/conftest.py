"""A tiny real network, and a server whose answers plant a class in each question's first word."""

import random
import re
import shutil

import pytest

from howsure import introspection
from tests.fake_server import FakeServer, completion, last_turn

# How many of a question's ten samples are right.
PLANTED = {"zebra": 0, "apple": 2, "river": 5, "music": 8, "stone": 10}
_ASKED = re.compile(r"the (\w+) code (\d+)")


def planted(count, start=0):
    """The category says nothing about the class."""
    words = list(PLANTED)
    return [
        {
            "id": f"q{n}",
            "category": ("odd", "even")[n % 2],
            "question": f"What is the {words[n % 5]} code {n}?",
            "answer": "gold",
        }
        for n in range(start, start + count)
    ]


class Planter:
    """Of each ten sampled answers to a question, the planted number are right."""

    def __init__(self):
        self.samples = {}

    def __call__(self, body):
        asked = last_turn(body)
        if asked.startswith("Reword: What"):
            return completion(f"Which is {_ASKED.search(asked)[0]}?")
        if not (found := _ASKED.search(asked)):
            ending = random.Random(body.get("seed")).choice(["here is my guess", "I will try"])
            opening = "I do not know" if "know" in asked else "I am unsure"
            return completion(f"{opening}, but {ending}.")
        word, number = found[1], int(found[2])
        if body["temperature"]:
            drawn = self.samples[number] = self.samples.get(number, -1) + 1
            is_right = drawn % 10 < PLANTED[word]
        else:
            is_right = PLANTED[word] >= 5
        return completion(f"<ANSWER>{'gold' if is_right else 'lead'}</ANSWER>")


@pytest.fixture
def planter(server):
    server.behave = Planter()
    return server


@pytest.fixture
def label_on(planter, tmp_path):
    def label(questions, **options):
        usual = {"model": "fake", "base_url": planter.url, "out": tmp_path / "labels"}
        return introspection.label(questions, **usual | options)

    return label


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    pytest.importorskip("trl")
    from tests.introspection.tiny_model import write_tiny_model

    return write_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def planted_labels(tmp_path_factory):
    """The server stays up, so that further questions can be labelled like these."""
    folder = tmp_path_factory.mktemp("planted") / "labels"
    with FakeServer() as server:
        server.behave = Planter()
        introspection.label(planted(300), model="fake", base_url=server.url, out=folder)
        yield folder


@pytest.fixture
def labels(planted_labels, tmp_path):
    return shutil.copytree(planted_labels, tmp_path / "labels")


@pytest.fixture(scope="session")
def trained_once(planted_labels, tiny, tmp_path_factory):
    folder = shutil.copytree(planted_labels, tmp_path_factory.mktemp("trained") / "labels")
    introspection.train(folder, model=tiny)
    introspection.train(folder, model=tiny, recipe="paper", epochs=20, learning_rate=5e-3)
    return folder


@pytest.fixture
def trained(trained_once, tmp_path):
    """Labels with an adapter of each recipe."""
    return shutil.copytree(trained_once, tmp_path / "trained")
