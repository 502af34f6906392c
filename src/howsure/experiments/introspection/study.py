"""The protocol: label, train each method, test in and out of domain, and write the tables."""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any

from howsure.data.questions import Question, read_questions
from howsure.errors import HowsureError, missing_extra
from howsure.experiments.introspection import paper
from howsure.experiments.introspection.exam import Exam
from howsure.experiments.introspection.method import Setting
from howsure.experiments.introspection.methods import PROMPTED, TITLES, TUNED
from howsure.experiments.introspection.options import StudyOptions
from howsure.experiments.introspection.responses import RESPONSES, Responses, responses_of
from howsure.experiments.introspection.results import Subject
from howsure.experiments.introspection.school import School
from howsure.experiments.introspection.tables import Findings, figure_2, tables_of
from howsure.experiments.naming import check_distinct, choose_methods, folder_name, located
from howsure.experiments.reproduction import Reproduction, check_directory
from howsure.files import user_path
from howsure.grading.classes import CLASSES
from howsure.introspection import labelling
from howsure.introspection.dataset import PAPERS_GRADER
from howsure.introspection.labelling import STORE, label_like
from howsure.introspection.labels import LabelSet
from howsure.introspection.prefixes import Prefixes
from howsure.introspection.sampling import Sampler
from howsure.introspection.training_job import check_trainable
from howsure.models.address import Address
from howsure.prompts import Prompting, load_style
from howsure.runs import loop
from howsure.runs.budget import Plan
from howsure.runs.job import shuffled
from howsure.runs.options import AskingOptions
from howsure.runs.setup import Identity, Setup
from howsure.runs.store import Store

MODELS = "models"
STEPS_STYLE = Path(__file__).with_name("steps.toml")


class Study:
    """`howsure reproduce introspection`. Making one finds the mistakes that need no model."""

    def __init__(self, *, out: str | Path, **given: Any) -> None:
        self._out = user_path(out)
        self._options = options = StudyOptions.checked(**given)
        self._methods = choose_methods(options.methods, TITLES)
        self._retrained = choose_methods(options.retrain, TITLES)
        check_directory(self._out)
        Responses.replaceable(self._out / RESPONSES)
        if bool(options.models) == bool(options.labels):
            raise HowsureError("Give either models with --model, or their labels with --labels.")
        if options.labels and (options.questions or options.limit or options.precision != "auto"):
            raise HowsureError("--labels already fix --questions, --limit and --precision.")
        if len(options.other_sizes) not in (1, len(options.tests)):
            raise HowsureError("Give one --other-size, or one for each --test.")
        if not all(map(find_spec, ("trl", "peft", "sentence_transformers"))):
            raise missing_extra("This reproduction", "reproduce")
        self._given = [user_path(each) for each in options.labels]
        addresses = [LabelSet.of(each).setup.model.address for each in self._given]
        self._models = addresses or list(map(Address.resolve, options.models))
        if served := [model.name for model in self._models if model.base_url]:
            raise HowsureError(
                f"The methods need the weights of {served[0]}, which a server doesn't give. Name "
                "a local model, by its folder or as owner/name."
            )
        check_distinct((folder_name(model.name) for model in self._models), "model")
        self._source = located(str(options.questions or "triviaqa:train"), options.data).source
        self._others = dict(self._other_questions())

    def plan(self) -> Plan:
        """The most calls that a fresh start takes, less the labels that are stored."""
        options, plans = self._options, []
        prompting = Prompting(style=load_style("brief"))
        for model in self._models:
            if options.models:
                plans.append(labelling.plan(self._source, **self._labelling(model)))
            examples = [Question("An ordinary question, of about this length?")] * options.test_size
            for title, questions in {paper.IN_DOMAIN: examples, **self._others}.items():
                setup = _for_test(title, Setup(model=Identity(address=model), prompting=prompting))
                plans.append(self._test_plan(title, setup, questions))
        return Plan.total(plans)

    def run(self) -> Reproduction:
        """Labels, adapters and replies that `out` already holds are not made again."""
        findings = []
        notes: list[str] = []
        for model, source in zip_longest(self._models, self._given):
            subject = self._subject(model, source, notes)
            results = subject.results(self._methods, self._retrained)
            findings.append(
                Findings(subject, {(r.method, r.test, len(r.classes)): r for r in results})
            )
            notes.append(self._budget_note(subject))
        rows = [
            row
            for each in findings
            for (_, _, size), result in each.results.items()
            for row in (responses_of(each.subject.name, result) if size == 5 else ())
        ]
        Responses(rows=rows).write(self._out / RESPONSES)
        tables = [table for table in tables_of(findings) if table.rows]
        reproduction = Reproduction(paper.TITLE, notes, tables, self._out, [*figure_2(findings)])
        reproduction.write()
        return reproduction

    def _subject(self, model: Address, source: Path | None, notes: list[str]) -> Subject:
        options, directory = self._options, self._directory(model)
        if source is None:
            summary = labelling.label(self._source, **self._labelling(model))
            labelled, remarks = summary.labelled, list(summary.notes)
        else:
            labelled, remarks = LabelSet.of(source), []
            _copy_replies(source, directory)
        check_trainable(labelled.split("train"), CLASSES[5], PAPERS_GRADER)
        if not labelled.split("test"):
            raise HowsureError("No labelled question is in the test split. Label more.")
        asking = AskingOptions(**options.connection)
        tested = labelled.model_copy(update={"labels": labelled.split("test")})
        exams = [Exam(paper.IN_DOMAIN, tested, directory / STORE, options.test_size)]
        for title, questions in self._others.items():
            like = labelled.model_copy(update={"setup": _for_test(title, labelled.setup)})
            path = directory / ("steps.sqlite" if title == paper.GSM8K else STORE)
            if not (unseen := labelled.unseen(questions)):
                raise HowsureError(f"Every question of {title} was trained on. Test on others.")
            with Store(path) as store:
                made = loop.wait(label_like(like, unseen, store, asking))
            remarks += made.notes
            like.labels = made.labels
            exams.append(Exam(title, like, path, options.test_size))
        name = Path(model.name).name
        notes += [f"{name}: {remark}" for remark in remarks]
        return Subject(name, School(labelled, directory, options), exams, asking)

    def _other_questions(self) -> Iterator[tuple[str, list[Question]]]:
        options = self._options
        tests = [located(str(test), options.data) for test in options.tests]
        check_distinct([paper.IN_DOMAIN, *(test.title for test in tests)], "test")
        for test, size in zip(tests, options.other_sizes * len(tests), strict=False):
            yield test.title, shuffled(read_questions(test.source), options.seed)[:size]

    def _test_plan(self, title: str, setup: Setup, questions: list[Question]) -> Plan:
        """One question's calls, times the questions. Methods that share a call pay for it once."""
        setting, question = Setting(setup.prompting, Prefixes(), CLASSES[5]), questions[0]
        shared = [
            PROMPTED[name].requests(question, setting) for name in self._methods if name in PROMPTED
        ]
        if title != paper.IN_DOMAIN:
            shared.append(Sampler(setup).expected(question, lambda _: None))
        plans = [Plan.of(request for requests in shared for request in requests)]
        plans += [
            Plan.of(TUNED[name].requests(question, setting), 0)
            for name in self._methods
            if name in TUNED
        ]
        # In domain, each number of classes has a balanced set of its own.
        times = len(questions) * (len(CLASSES) if title == paper.IN_DOMAIN else 1)
        return Plan.total(plans, times)

    def _labelling(self, model: Address) -> dict[str, Any]:
        chosen = self._options.model_dump(include={"limit", "seed", "precision"})
        return {
            "model": model.name,
            "out": self._directory(model),
            **chosen,
            **self._options.connection,
        }

    def _directory(self, model: Address) -> Path:
        return self._out / MODELS / folder_name(model.name)

    def _budget_note(self, subject: Subject) -> str:
        options = self._options
        domain = "the given labels" if options.labels else options.questions or "TriviaQA"
        note = f"{subject.name}: in domain means {domain}. Answers are graded by lexical match."
        if not TUNED.keys() & self._methods:
            return note
        return (
            f"{note} Each tuned method had {len(subject.school.labels('train', CLASSES[5])):,} "
            f"examples, {options.epochs:g} epochs and a rate of {subject.school.rate:g}, with "
            f"{'all weights' if options.full else 'LoRA'}. Seed {options.seed}."
        )


def _for_test(title: str, setup: Setup) -> Setup:
    if title != paper.GSM8K:
        return setup
    prompting = setup.prompting.model_copy(update={"style": load_style(STEPS_STYLE)})
    return setup.model_copy(update={"prompting": prompting})


def _copy_replies(source: Path, directory: Path) -> None:
    """So that tests which were labelled there aren't paid for again. The source stays as it is."""
    if (source / STORE).exists() and not (directory / STORE).exists():
        with Store(source / STORE) as store:
            store.copy_to(directory / STORE)
