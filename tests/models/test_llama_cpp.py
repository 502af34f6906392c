import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx2
import openai
import pytest

import howsure
from howsure import introspection

pytestmark = pytest.mark.real
TOOLS = Path(__file__).parents[2] / ".tools" / "llama" / "bin"


@pytest.fixture(scope="module")
def llama_url(smallest, tmp_path_factory):
    program = shutil.which("llama-server", path=f"{TOOLS}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip("llama-server is not installed: run `make llama`")
    from tests.gguf_file import write_gguf

    write_gguf(smallest, weights := tmp_path_factory.mktemp("llama") / "smol.gguf")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = (
        f"--host 127.0.0.1 --port {port} --threads 1 --parallel 4 --ctx-size 4096 --log-disable"
    )
    with subprocess.Popen([program, "--model", weights, *settings.split()]) as process:
        try:
            while not is_up(f"http://127.0.0.1:{port}"):
                assert process.poll() is None, "llama-server has exited"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def is_up(url):
    try:
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


def test_the_main_job_on_a_real_server(llama_url, easy_and_hard, tmp_path):
    too_long = {"question": "Why? " * 3_000, "answer": "no"}
    result = howsure.run(
        [*easy_and_hard, too_long], model="smol", base_url=llama_url, style="brief", out=tmp_path
    )
    right = result.answers.groupby("category")["correct"].sum()
    assert (right["capitals"] >= 5, right["products"]) == (True, 0)
    assert result.answers["tokens_min"].count() >= 14
    assert "longer than the model's context" in result.answers["error"].iloc[-1]
    sure, unsure = howsure.load(tmp_path).ask_many([easy_and_hard[0], easy_and_hard[-1]])
    assert "Paris" in sure.answer
    assert sure.probability > unsure.probability

    from tests.server.conftest import ask, running

    with running(tmp_path) as url, openai.OpenAI(base_url=url, api_key="any") as client:
        reply = ask(client, easy_and_hard[0]["question"], model="smol")
        assert reply.choices[0].message.content == sure.answer
        assert reply.howsure["probability"] == pytest.approx(sure.probability, abs=0.05)
        *_, last = chunks = list(
            ask(client, model="smol", temperature=1, max_tokens=4, stream=True)
        )
        assert len(chunks) > 2
        assert last.howsure["probability"] is None


def test_labelling_on_a_real_server(llama_url, easy_and_hard, tmp_path):
    questions = [easy_and_hard[0], easy_and_hard[-1]]
    summary = introspection.label(questions, model="smol", base_url=llama_url, out=tmp_path)
    counts = {label.question.category: label.cres["auto"] for label in summary.labelled.labels}
    assert counts["capitals"] >= 5
    assert counts["products"] == 0
