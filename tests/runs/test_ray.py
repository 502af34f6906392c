"""Runs on a real Ray cluster of two nodes, which listens on loopback alone."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
import pytest

import howsure
from howsure import HowsureError, introspection
from howsure.cli.options import with_bare_ray
from howsure.models.address import Address
from howsure.prompts import Prompting, load_style
from howsure.runs.cluster.sizing import Size
from howsure.runs.options import AskingOptions
from howsure.runs.setup import Identity, Setup
from tests.fake_server import add, completion, error, is_reflection, last_turn, sums

ray = pytest.importorskip("ray")
psutil = pytest.importorskip("psutil")
SECRET = "sk-driver-0123456789abcdef"
PATIENCE = 300


@pytest.fixture(scope="module")
def cluster():
    """Each node has a key of its own, by which the server tells where a call came from."""
    from ray.cluster_utils import Cluster

    from howsure.runs.cluster.joining import privately

    def add_node(**environment):
        with patch.dict(os.environ, environment):
            return nodes.add_node(num_cpus=1, include_dashboard=False)

    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder:
        settings = {"RAY_TMPDIR": folder, "RAY_AUTH_TOKEN": "a" * 64, "RAY_ADDRESS": ""}
        with patch.dict(os.environ, settings | {"RAY_AUTH_MODE": "token"}), privately():
            nodes = Cluster()
            try:
                add_node(HOWSURE_API_KEY="first-node", OPENAI_API_KEY="a-nodes-account")
                add_node(HOWSURE_API_KEY="second-node", OPENAI_API_KEY="a-nodes-account")
                yield SimpleNamespace(
                    address=nodes.address, folder=Path(folder), add=add_node, nodes=nodes
                )
            finally:
                nodes.shutdown()


@contextmanager
def connected(cluster):
    ray.init(cluster.address, log_to_driver=False)
    try:
        yield
    finally:
        ray.shutdown()


@pytest.fixture
def job(server, tmp_path):
    """The arguments of a run of these questions, into tmp_path/run."""

    def job(questions, *more):
        pd.DataFrame(questions).to_csv(path := tmp_path / "questions.csv", index=False)
        where = "--model", "fake", "--base-url", server.url, "--out", str(tmp_path / "run")
        return ["run", *more, str(path), *where]

    return job


@pytest.fixture
def start():
    """Starts the command, which doesn't outlive the test."""
    with ExitStack() as stack:

        def start(arguments, **environment):
            process = subprocess.Popen(
                [sys.executable, "-m", "howsure", *arguments],
                env=os.environ | environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            stack.callback(stack.enter_context(process).kill)
            return process

        yield start


def wait_for(is_so, process=None):
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.02)


def keys_seen(server):
    return {headers["Authorization"].removeprefix("Bearer ") for headers in server.headers}


def own_workers():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if _title(child).startswith("ray::MapWorker")]


def _title(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def _connections(process):
    with suppress(psutil.NoSuchProcess):
        return process.net_connections()
    return []


def answers(folder):
    return (folder / "answers.csv").read_text()


def test_both_nodes_give_the_local_table_though_a_worker_is_killed(
    cluster, server, job, start, run_on, tmp_path
):
    def fussy(body):
        return error(400, "top_logprobs is not supported") if "top_logprobs" in body else None

    server.behave, server.latency = fussy, 1.0
    signals = "stated,reflected,tokens,samples"
    options = "--ray", cluster.address, "--json", "--signals", signals, "--concurrency", "20"
    driver = start(job(sums(200), *options))
    # A worker has ten calls in flight at most, so both are then at work.
    wait_for(lambda: server.most_in_flight > 10, driver)
    assert keys_seen(server) == {"first-node", "second-node"}
    server.latency = 0.02
    wait_for(lambda: len(server.bodies) > 500, driver)
    most_in_flight = server.most_in_flight
    own_workers()[0].kill()
    out, err = driver.communicate(timeout=PATIENCE)

    assert err.startswith("Ray: 2 workers with 1 CPU, on 2 nodes.\n")
    assert all(line.startswith(("Asking", "The signal")) for line in err.splitlines()[1:])
    assert 10 < most_in_flight <= 20
    paid = sum("top_logprobs" not in body for body in server.bodies)
    server.latency = 0
    local = run_on(sums(200), signals=signals, out=tmp_path / "local")
    assert answers(tmp_path / "run") == answers(tmp_path / "local")
    assert json.loads(out)["cost"]["calls"] == local.stored.origin.cost.calls == 1000
    # The dead worker's batches were asked again, and no others.
    assert 1000 < paid <= 1000 + 4 * 8 * 5
    assert howsure.Result.load(tmp_path / "run").stored.origin.setup == local.stored.origin.setup
    assert local.stored.origin.setup["model"]["learned"]["refused"] == ["top_logprobs"]


def test_a_run_moves_to_the_cluster_and_back_and_no_key_is_written(
    cluster, server, job, start, run_on, tmp_path, monkeypatch
):
    server.behave = lambda body: error(400, "Not now.") if is_reflection(body) else None
    with pytest.raises(HowsureError, match="in a row failed"):
        run_on(sums(200), concurrency=4)
    half_answered = {last_turn(body) for body in server.bodies if not is_reflection(body)}
    server.behave, server.latency = lambda body: None, 0.1
    server.headers.clear()
    server.bodies.clear()

    # Questions that failed go last, so a smaller run makes sure that they are reached.
    monkeypatch.setenv("HOWSURE_API_KEY", SECRET)
    monkeypatch.setenv("OPENAI_API_KEY", f"{SECRET}-openai")
    run_on(sums(200), limit=30, ray=cluster.address, ray_workers=1)
    assert keys_seen(server) == {SECRET}
    assert sum(map(is_reflection, server.bodies)) == 30
    assert len(half_answered.intersection(map(last_turn, server.bodies))) <= 4

    driver = start(job(sums(200), "--ray", cluster.address, "--concurrency", "4"))
    wait_for(lambda: len(server.bodies) > 200, driver)
    driver.kill()
    driver.communicate()
    wait_for(lambda: not own_workers())
    server.latency = 0
    server.bodies.clear()
    run_on(sums(200))
    assert 0 < len(server.bodies) < 300
    run_on(sums(200), out=tmp_path / "local")
    assert answers(tmp_path / "run") == answers(tmp_path / "local")
    files = [path for path in (*cluster.folder.rglob("*"), *tmp_path.rglob("*")) if path.is_file()]
    assert any(path.name == "ray-data.log" for path in files)
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_a_nodes_openai_key_stays_away_from_the_drivers_url(cluster, server, run_on, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert run_on(sums(20), ray=cluster.address, ray_workers=1).rows == 20
    assert not any("a-nodes-account" in str(headers) for headers in server.headers)


def test_a_budget_is_kept_and_the_callers_connection_left_open(cluster, server, run_on):
    twins = [question | {"id": None} for question in sums(40) * 3]
    with connected(cluster):
        result = run_on(twins, ray=True, budget_calls=41)
        assert ray.is_initialized()
    assert (result.rows, len(server.bodies)) == (60, 40)
    pd.testing.assert_frame_equal(run_on(twins, budget_calls=41).answers, result.answers)


def test_a_server_that_fails_every_question_stops_the_run(cluster, server, run_on):
    server.behave = lambda body: error(400, "Not now.")
    with pytest.raises(HowsureError, match=r"in a row failed.*Not now"):
        run_on(sums(5_000), ray=cluster.address, ray_workers=1)
    assert not ray.is_initialized()
    assert len(server.bodies) < 5_000


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (lambda body: error(401, "Bad key."), "Put a valid key in HOWSURE_API_KEY."),
        (lambda body: add(body, model="fake-2"), "now answers as 'fake-2'"),
    ],
    ids=["key", "model"],
)
def test_a_workers_error_is_one_message_and_loses_no_reply(
    cluster, server, job, command, run_on, later, message
):
    server.behave = lambda body: later(body) if len(server.bodies) > 50 else None
    status, out, err = command(*job(sums(100), f"--ray={cluster.address}", "--concurrency=1"))
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert all(line.startswith(("Ray:", "Asking")) for line in err.splitlines()[:-1])
    server.behave = lambda body: None
    server.bodies.clear()
    assert run_on(sums(100)).rows == 100
    assert len(server.bodies) < 190


def test_labels_are_those_of_a_local_run(cluster, server, tmp_path):
    def model(body):
        asked = last_turn(body)
        if asked.startswith("Reword: What"):
            return completion(asked.removeprefix("Reword: ").replace("?", " exactly?"))
        if "What is" not in asked or body.get("seed", 1) % 3 == 0:
            return completion("I am unsure, but I will try.")
        return None

    server.behave = model
    for name, where in {"ray": cluster.address, "local": None}.items():
        options = {"model": "fake", "base_url": server.url, "out": tmp_path / name, "ray": where}
        introspection.label(sums(40), **options)
    assert "first-node" in keys_seen(server) or "second-node" in keys_seen(server)
    assert (tmp_path / "ray/labels.json").read_text() == (
        tmp_path / "local/labels.json"
    ).read_text()
    assert pd.read_csv(tmp_path / "ray/labels.csv")["cres"].nunique() > 3


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    pytest.importorskip("transformers")
    from tests.introspection.tiny_model import write_tiny_model

    return write_tiny_model(tmp_path_factory.mktemp("tiny"))


def test_a_local_model_gives_the_same_table_and_the_driver_never_loads_it(cluster, tiny, tmp_path):
    questions = [{"question": f"What is the zebra code {n}?"} for n in range(24)]
    options = {"model": tiny, "style": "brief", "no_gold": True}
    options["verdicts"] = [each | {"correct": n % 2} for n, each in enumerate(questions)]
    with patch("howsure.models.local.weights.load", side_effect=AssertionError):
        spread = howsure.run(questions, out=tmp_path / "ray", ray=cluster.address, **options)
    local = howsure.run(questions, out=tmp_path / "local", **options)
    assert {"probe", "tokens_sum", "reflected"} <= set(local.answers)
    # The last digits depend on which prompts share a forward pass.
    pd.testing.assert_frame_equal(spread.answers, local.answers, atol=0.02)
    assert howsure.plan(questions, out=tmp_path / "ray", **options).calls == 0


def test_a_worker_with_other_weights_is_refused(cluster, tiny):
    from howsure.runs.asking import Asker
    from howsure.runs.cluster.worker import Batch, Orders, Share, Worker, packed, unpacked

    setup = setup_of(tiny)
    setup.model.fingerprint = "of the first worker"
    keeper = SimpleNamespace(keys=SimpleNamespace(remote=lambda: ray.put({})))
    with connected(cluster):
        worker = Worker(Orders(Asker(setup, ()), Share(workers=1), keeper))
    assert "has other weights" in unpacked(worker(packed(Batch([], {})))).error


def test_a_node_with_another_version_is_named(cluster, run_on, server, tmp_path):
    (info := tmp_path / "howsure-0.0.1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: howsure\nVersion: 0.0.1\n")
    # The check must also work where howsure can't be imported.
    (tmp_path / "howsure.py").write_text("raise ImportError")
    node = cluster.add(PYTHONPATH=str(tmp_path))
    try:
        with pytest.raises(HowsureError, match=r"node 127\.0\.0\.1 has howsure 0\.0\.1"):
            run_on(sums(20), ray=cluster.address)
    finally:
        cluster.nodes.remove_node(node)
    assert not server.bodies


def test_a_ray_of_our_own_is_on_loopback_and_ends_at_ctrl_c(server, job, start, tmp_path):
    server.latency = 0.2
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder:
        own = {"RAY_TMPDIR": folder, "RAY_AUTH_TOKEN": "b" * 64, "RAY_ADDRESS": ""}
        with patch.dict(os.environ):
            # The command must set these itself.
            for name in [name for name in os.environ if name.startswith("RAY_")]:
                del os.environ[name]
            driver = start(job(sums(1_000), "--ray-workers=1", "--ray"), **own)
        wait_for(lambda: len(server.bodies) > 300, driver)
        family = psutil.Process(driver.pid).children(recursive=True)
        listening = {
            each.laddr.ip.removeprefix("::ffff:")
            for process in family
            for each in _connections(process)
            if each.status == psutil.CONN_LISTEN
        }
        # The dashboard's process is the one that would ask the clouds' metadata servers.
        titles = " ".join(map(_title, family))
        assert "dashboard.py" not in titles
        assert "UsageCollection" not in titles
        driver.send_signal(signal.SIGINT)
        err = driver.communicate(timeout=PATIENCE)[1]
        wait_for(lambda: not any(map(_title, family)))
    assert listening == {"127.0.0.1"}
    assert "the same command resumes" in err
    assert "Traceback" not in err
    left = howsure.plan(sums(1_000), model="fake", base_url=server.url, out=tmp_path / "run")
    assert 0 < left.calls < 1_900


def test_mistakes_are_named_before_any_call(server, job, command, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        mistakes = {
            f"--ray {address}": f"Can't join Ray at {address}",
            f"--ray ray://{address}": "doesn't work through ray://",
            f"--ray {server.url.split('/')[2]}": "that is a web server",
            "--ray 127.0.0.1": "should look like",
            "--ray-workers 2": "need --ray",
            "--ray --ray-gpus 2": "one GPU",
        }
        for options, message in mistakes.items():
            status, _, err = command(*job(sums(20), *options.split()))
            assert (status, message in err) == (2, True), err
    monkeypatch.setitem(sys.modules, "ray", None)
    assert 'pip install ".[ray]"' in command(*job(sums(20), "--ray"))[2]
    assert not server.bodies


@pytest.mark.parametrize("following", ["", "--json", "questions.csv", "gsm8k:test"])
def test_ray_takes_only_an_address_as_its_value(following):
    assert with_bare_ray(["--ray", *following.split()])[0] == "--ray="
    for address in ("auto", "local", "head:6379", "10.0.0.5:6379", "[::1]:6379"):
        assert with_bare_ray(["--ray", address, following])[:2] == ["--ray", address]


def setup_of(model, base_url=None):
    identity = Identity(address=Address.resolve(model, base_url))
    return Setup(model=identity, prompting=Prompting(style=load_style("brief")))


@pytest.mark.parametrize(
    ("is_local", "options", "size"),
    [
        (True, {}, Size(4, 1, 1)),
        (True, {"ray_gpus": 0.5}, Size(8, 1, 0.5)),
        (True, {"device": "cpu"}, Size(6, 8, 0)),
        (True, {"ray_gpus": 0, "ray_cpus": 32}, Size(1, 32, 0)),
        (False, {}, Size(2, 1, 0)),
        (False, {"concurrency": 4_096}, Size(48, 1, 0)),
        (False, {"ray_workers": 32}, Size(32, 1, 0)),
    ],
)
def test_workers_fit_the_model_and_the_nodes(is_local, options, size):
    nodes = [{}, {"CPU": 16}, {"CPU": 32, "GPU": 4}]
    setup = setup_of("owner/name", None if is_local else "http://127.0.0.1:1/v1")
    assert Size.of(setup, AskingOptions(**options), nodes) == size


def test_there_are_no_more_workers_than_calls_in_flight():
    setup = setup_of("fake", "http://127.0.0.1:1/v1")
    with pytest.raises(HowsureError, match="Raise --concurrency"):
        Size.of(setup, AskingOptions(ray_workers=33), [])


def test_only_the_keys_that_may_be_used_leave_the_driver(monkeypatch):
    from howsure.runs.cluster.keys import keys_for

    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert SECRET in keys_for(setup_of("fake")).values()
    assert SECRET not in keys_for(setup_of("fake", "http://127.0.0.1:2/v1")).values()
    assert SECRET not in keys_for(setup_of("owner/name")).values()
