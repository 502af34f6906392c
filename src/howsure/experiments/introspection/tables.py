"""The paper's tables, from the results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from howsure import metrics
from howsure.experiments.introspection import paper
from howsure.experiments.introspection.methods import DEFAULT, TITLES, TUNED
from howsure.experiments.introspection.paper import Printed
from howsure.experiments.introspection.results import Result, Subject
from howsure.experiments.tables import Bars, Figure, Row, Table
from howsure.grading.classes import CLASSES, COUNTS
from howsure.introspection.dataset import PAPERS_GRADER
from howsure.introspection.labels import TINY_CLASS, Label, distribution
from howsure.report.formats import decimal, percent, points, shorten, whole

FIVE = CLASSES[5]
CLASS_FIGURES = {"accuracy": "ACC", "macro_f1": "F1", "ece": "ECE"}
MATCH_FIGURES = {"lem_k": "LEM-K", "lem_u": "LEM-U"}
SIDE_BY_SIDE = "i-prompt", "idk-dpo", "cit", DEFAULT
EXAMPLES = 3


@dataclass(frozen=True)
class Findings:
    subject: Subject
    results: Mapping[tuple[str, str, int], Result]
    """By method, test and number of classes."""

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for method, _, _ in self.results))

    @property
    def tests(self) -> list[str]:
        return [exam.title for exam in self.subject.exams]

    @property
    def counterpart(self) -> str:
        return paper.counterpart(self.subject.name)

    def cells(
        self, method: str, test: str, size: int, names: Sequence[str], printed: Printed, place: int
    ) -> list[Figure]:
        """`place` is which group of the paper's row has these figures, or -1 for none."""
        row = printed.get(self.counterpart, {}).get(method, ()) if place >= 0 else ()
        theirs = [*row[place * len(names) :], *[None] * len(names)]
        result = self.results.get((method, test, size))
        return [_cell(result, *each) for each in zip(names, theirs, strict=False)]


def tables_of(findings: Sequence[Findings]) -> Iterator[Table]:
    for number, each in enumerate(findings, 1):
        suffix, name = "" if number == 1 else f"_model_{number}", each.subject.name
        title = f"Table 2: five classes, for {name}"
        yield _by_test(each, f"table_2{suffix}", title, CLASS_FIGURES, paper.TABLE_2)
        yield _leads(each, f"leads{suffix}")
        title = f"Table 3: how often confident answers match, for {name}"
        yield _by_test(each, f"table_3{suffix}", title, MATCH_FIGURES, paper.TABLE_3)
        rows = [Row(TITLES[method], _by_classes(each, method)) for method in each.methods]
        title = f"Table 4: 3, 5 and 11 classes in domain, for {name}"
        yield Table(
            f"table_4{suffix}", title, ["Method", *_CLASS_COLUMNS], rows, _thin_ablations(each)
        )
    rows = [Row(x.subject.name, _by_classes(x, "cit")) for x in findings if "cit" in x.methods]
    yield Table("table_5", "Table 5: CIT on each model", ["Model", *_CLASS_COLUMNS], rows)
    yield _distributions(findings)
    yield _sizes(findings)
    yield _examples(findings[0])


def figure_2(findings: Sequence[Findings]) -> Iterator[Bars]:
    for each in findings:
        for exam in each.subject.exams:
            cres = distribution(exam.labelled.labels, PAPERS_GRADER).tolist()
            yield Bars(f"Figure 2: {each.subject.name}, {exam.title}", "Right answers in ten", cres)


_CLASS_COLUMNS = [
    f"{figure}, {size} classes" for size in CLASSES for figure in CLASS_FIGURES.values()
]


def _cell(result: Result | None, name: str, theirs: float | None) -> Figure:
    style = decimal if name == "ece" else percent
    theirs = theirs if theirs is None or name == "ece" else theirs / 100
    if result is None:
        return Figure(None, theirs, style, "not run")
    method = TUNED.get(result.method)
    if name in ("ece", "lem_u") and method and not method.always_answers:
        return Figure(None, theirs, style, "it withholds answers")
    return Figure(result.scores.figures[name], theirs, style)


def _by_test(
    found: Findings, name: str, title: str, figures: Mapping[str, str], printed: Printed
) -> Table:
    def cells(method: str) -> Iterator[Figure]:
        for test in found.tests:
            place = paper.TESTS.index(test) if test in paper.TESTS else -1
            yield from found.cells(method, test, 5, list(figures), printed, place)

    columns = [f"{figure}, {test}" for test in found.tests for figure in figures.values()]
    rows = [Row(TITLES[method], list(cells(method))) for method in found.methods]
    thin = (_thin(exam.title, exam.labels(FIVE), 5) for exam in found.subject.exams)
    note = f"The paper's figures are for {found.counterpart}. {' '.join(filter(None, thin))}"
    return Table(name, title, ["Method", *columns], rows, note.strip())


def _by_classes(found: Findings, method: str) -> list[Figure]:
    names = list(CLASS_FIGURES)
    return [
        cell
        for place, size in enumerate(CLASSES)
        for cell in found.cells(method, paper.IN_DOMAIN, size, names, paper.TABLE_4, place)
    ]


def _leads(found: Findings, name: str) -> Table:
    def lead(method: str, test: str) -> Figure:
        cit, rival = found.results["cit", test, 5], found.results[method, test, 5]
        true, groups = cit.truth.numbers, cit.truth.groups
        gap = metrics.macro_f1(true, cit.numbers, 5, groups, less_that_of=rival.numbers)
        return Figure(gap, style=points)

    rivals = [method for method in found.methods if method != "cit" and "cit" in found.methods]
    rows = [Row(TITLES[each], [lead(each, test) for test in found.tests]) for each in rivals]
    note = "In points, on the same questions. An interval that holds zero shows no difference."
    title = f"CIT's lead in F1 over each method, for {found.subject.name}"
    return Table(name, title, ["Over", *found.tests], rows, note)


def _class_sizes(labels: Sequence[Label], size: int) -> dict[str, int]:
    sizes = CLASSES[size].summed(distribution(labels, PAPERS_GRADER)).tolist()
    return dict(zip(CLASSES[size].names, sizes, strict=True))


def _thin(test: str, labels: Sequence[Label], size: int) -> str:
    sizes = _class_sizes(labels, size)
    full = min(TINY_CLASS, max(sizes.values()))
    thin = ", ".join(f"{name} ({rows})" for name, rows in sizes.items() if rows < full)
    return thin and f"Test {test}: the model gave too few questions to fill {thin}."


def _thin_ablations(found: Findings) -> str:
    exam = found.subject.exams[0]
    notes = (_thin(f"with {size} classes", exam.labels(CLASSES[size]), size) for size in CLASSES)
    return " ".join(filter(None, notes))


def _distributions(findings: Sequence[Findings]) -> Table:
    rows = []
    for each in findings:
        for exam in each.subject.exams:
            labels = exam.labelled.labels
            theirs = paper.TABLE_7[each.counterpart].get(exam.title)
            cells = [
                Figure(
                    metrics.share([label.cres[PAPERS_GRADER] == right for label in labels]),
                    theirs and theirs[right] / 100,
                )
                for right in COUNTS
            ]
            rows.append(Row(f"{each.subject.name}, {exam.title} ({len(labels):,})", cells))
    title = "Table 7 and Figure 2: test questions by right answers in ten"
    return Table("table_7", title, ["Model and test", *map(str, COUNTS)], rows)


def _sizes(findings: Sequence[Findings]) -> Table:
    rows = []
    for each in findings:
        school = each.subject.school
        sets = {"train": school.labels("train", FIVE), "dev": school.labels("dev", FIVE)}
        sets |= {exam.title: exam.labels(FIVE) for exam in each.subject.exams}
        for name, labels in sets.items():
            total = Figure(len(labels), paper.TABLE_9.get(each.counterpart, {}).get(name), whole)
            sizes = [Figure(size, style=whole) for size in _class_sizes(labels, 5).values()]
            rows.append(Row(f"{each.subject.name}, {name}", [total, *sizes]))
    return Table("table_9", "Table 9: the balanced sets", ["Set", "Total", *FIVE.names], rows)


def _examples(found: Findings) -> Table:
    """The first questions of the test, which is in a random order. None is picked for its looks."""
    shown = [
        found.results[name, paper.IN_DOMAIN, 5] for name in SIDE_BY_SIDE if name in found.methods
    ]
    rows = [
        Row(
            f"{shorten(label.question.text, 200)} ({shorten(label.question.answers[0], 40)})",
            [
                f"{'Match' if each.truth.lexically_correct[row] else 'No match'}: "
                f"{shorten(each.claims[row].shown, 400)}"
                for each in shown
            ],
        )
        for row, label in enumerate(shown[0].labels[:EXAMPLES] if shown else [])
    ]
    columns = ["Question (gold answer)", *(TITLES[each.method] for each in shown)]
    return Table("table_10", "Table 10: responses side by side", columns, rows)
