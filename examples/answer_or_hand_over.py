"""Answer new questions where at most 20% will be wrong, and hand the rest to a person.

python examples/answer_or_hand_over.py labelled.csv new.csv MODEL [BASE_URL]
"""

import sys

import howsure

labelled, new, model, *base_url = sys.argv[1:]
result = howsure.run(
    labelled,
    model=model,
    base_url=next(iter(base_url), None),
    style="brief",
    max_error=0.2,
    out="example-run",
)
print(result.verdict.headline, result.abstention, sep="\n")

with howsure.load("example-run") as calibrated:
    for answer in calibrated.ask_many(new):
        said = "Ask a person." if answer.abstain else f"{answer.answer} ({answer.probability:.0%})"
        print(answer.question, said)
