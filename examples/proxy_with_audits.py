"""An application behind the proxy, which reviews the answers that are drawn for an audit.

howsure serve example-run --audit-rate 0.2
python examples/proxy_with_audits.py questions.csv http://127.0.0.1:8000/v1
howsure drift example-run
"""

import csv
import sys
from pathlib import Path

from openai import OpenAI

questions, base_url = sys.argv[1:]
client = OpenAI(base_url=base_url, api_key="any")
[model] = client.models.list()

with Path(questions).open(newline="", encoding="utf-8") as file:
    for row in csv.DictReader(file):
        reply = client.chat.completions.create(
            model=model.id,
            messages=[{"role": "user", "content": row["question"]}],
            extra_body={"category": row.get("category")},
        )
        answer, rating = reply.choices[0].message.content, reply.howsure
        print(row["question"], answer, rating["probability"])
        if rating.get("audit"):
            # The file's own answer stands in for a reviewer.
            verdict = {"id": reply.id, "correct": row["answer"] in answer, "audit": True}
            client.post("feedback", body=verdict, cast_to=object)
