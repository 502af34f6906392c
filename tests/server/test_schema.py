"""Schemathesis sends what the OpenAPI schema allows, and what it doesn't, to our own server."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fake_server import completion, sums
from tests.server.test_proxy import delta, stream_of

schemathesis = pytest.importorskip("schemathesis")

from schemathesis.specs.openapi import checks  # noqa: E402

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]


def whatever_is_asked(body):
    if body.get("stream"):
        return stream_of(delta("7", "stop"))
    return completion("<ANSWER>7</ANSWER><CONFIDENCE>8</CONFIDENCE>", logprob=-1)


@pytest.mark.parametrize("supplied", [False, True])
def test_every_reply_is_as_the_schema_says(run_on, serving, server, supplied):
    rows = [
        row | ({"response": str(1000 + n + n % 3)} if supplied else {})
        for n, row in enumerate(sums(40))
    ]
    client = serving(run_on(rows, style="brief").directory, store_prompts=True, audit_rate=0.5)
    server.behave = whatever_is_asked
    schema = schemathesis.openapi.from_url(str(client.base_url).replace("v1/", "openapi.json"))
    operations = [each.ok() for each in schema.get_all_operations()]
    statuses = set()

    for operation in (each for each in operations if each.method == "post" or "{" in each.path):
        cases = [
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]

        @settings(max_examples=40, suppress_health_check=list(HealthCheck))
        @given(st.one_of(cases))
        def check(case):
            statuses.add(case.call_and_validate(checks=CHECKS).status_code)

        check()
    assert statuses >= {200, 400, 404}
