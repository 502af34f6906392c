"""The benchmarks whose rows are already questions, as a questions file would have them."""

from howsure.data.benchmarks.benchmark import Benchmark

# The letter is the gold answer. `answer_index` disagrees with it in one row, and is wrong there.
MMLU_PRO = Benchmark(
    "mmlu_pro",
    "MMLU-Pro",
    files={"test": ("test.jsonl", "test-*.parquet")},
    folders=("data",),
    hub="TIGER-Lab/MMLU-Pro",
    columns={"id": "question_id"},
)

# The real test sets of these two have no public answers, so papers test on the development sets.
TRIVIAQA = Benchmark(
    "triviaqa",
    "TriviaQA",
    files={
        split: (f"{word}.jsonl", f"web-{word}.json", f"wikipedia-{word}.json", f"unf*-{word}.json")
        for split, word in {"test": "dev", "train": "train"}.items()
    },
    folders=("qa", "triviaqa-unfiltered"),
    hub="mandarjoshi/trivia_qa",
    hub_config="rc.nocontext",
    hub_test_split="validation",
    overlaps=True,
)
NQ_OPEN = Benchmark(
    "nq_open",
    "Natural Questions",
    files={"test": ("NQ-open.dev.jsonl",), "train": ("NQ-open.train.jsonl",)},
    hub="google-research-datasets/nq_open",
    hub_test_split="validation",
)

GSM8K = Benchmark(
    "gsm8k",
    "GSM8K",
    files={split: (f"{split}.jsonl", f"{split}-*.parquet") for split in ("test", "train")},
    folders=("grade_school_math/data", "main"),
    hub="openai/gsm8k",
    hub_config="main",
)
