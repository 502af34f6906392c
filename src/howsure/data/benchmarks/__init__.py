"""Public benchmarks by name, from the Hugging Face hub or a local copy."""

from howsure.data.benchmarks.naming import (
    BENCHMARKS,
    NamedBenchmark,
    check_is_no_misspelling,
    named_benchmark,
)

__all__ = ["BENCHMARKS", "NamedBenchmark", "check_is_no_misspelling", "named_benchmark"]
