"""What howsure has to know about a benchmark."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from howsure.data.questions import Question


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    files: Mapping[str, tuple[str, ...]]
    """For each split, the patterns of its files in a local copy. `{part}` stands for a part."""
    folders: tuple[str, ...] = ()
    """Where the authors' repository keeps those files."""
    hub: str | None = None
    hub_config: str | None = None
    hub_test_split: str = "test"
    columns: Mapping[str, str] = field(default_factory=dict)
    parts: tuple[str, ...] = ()
    """Categories that come as files, or as configurations on the hub, of their own."""
    overlaps: bool = False
    """Whether it lists a question once for each source of evidence."""
    adapt: Callable[[Question], Question | None] = lambda question: question
    """From a row as read to the question as asked, or None for a row that can't be answered."""
