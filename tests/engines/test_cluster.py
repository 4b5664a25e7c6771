"""Every scheduler and worker here is started by the test, on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

import stopwise as sw
from stopwise.engines.parallel import run

distributed = pytest.importorskip("distributed")
cluster = pytest.importorskip("stopwise.engines.cluster")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 1},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as started:
        yield started.scheduler_address


def test_a_cluster_gives_the_result_of_one_process(address):
    design = sw.TwoSampleT(), sw.Rule(20, 60, step=10), [0, 0.5]
    here = sw.simulate(*design, studies=120_000, seed=3, workers=1)
    there = sw.simulate(*design, studies=120_000, seed=3, scheduler=address)
    assert there.at_small_effect.p_h0 == here.at_small_effect.p_h0
    for name in ("stop_h1", "stop_h0", "undecided"):
        np.testing.assert_array_equal(getattr(there, name), getattr(here, name))


def test_the_work_is_done_by_the_cluster(address):
    assert os.getpid() not in set(run(lambda _: os.getpid(), range(20), scheduler=address))


def test_an_error_on_the_cluster_arrives_whole(address):
    with pytest.raises(sw.InputError, match="must return the shape"):
        sw.simulate(sw.OneSampleT(), sw.Rule(5, 9), 0, data=lambda *_: [1], scheduler=address)


def test_a_worker_that_dies_mid_run_changes_nothing(address, tmp_path):
    def steady(rng, effect, group):
        return rng.normal(effect, 1, len(group))

    def dying(rng, effect, group):
        if effect and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return steady(rng, effect, group)

    design = sw.OneSampleT(), sw.Rule(10, 30, step=10, h0=3), [0, 0.5]
    here = sw.simulate(*design, data=steady, studies=4000, seed=1)
    there = sw.simulate(*design, data=dying, studies=4000, seed=1, scheduler=address)
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(there.stop_h1, here.stop_h1)
    np.testing.assert_array_equal(there.stop_h0, here.stop_h0)


def test_a_task_that_kills_every_worker_is_reported(address):
    with pytest.raises(sw.StopwiseError, match="keep dying"):
        list(run(lambda _: os._exit(1), [0], scheduler=address))


def test_a_worker_with_other_code_is_refused(address, monkeypatch):
    monkeypatch.setattr(cluster, "installation", lambda: "stopwise 9")
    with pytest.raises(sw.StopwiseError, match=r"has stopwise 0\..* has stopwise 9"):
        list(run(abs, [1], scheduler=address))


def test_a_worker_without_stopwise_is_named_and_lives():
    def uninstall():
        sys.modules["stopwise"] = None

    with local_cluster(1) as started, distributed.Client(started) as client:
        client.run(uninstall)
        before = client.run(os.getpid)
        with pytest.raises(sw.StopwiseError, match="has no stopwise"):
            sw.simulate(sw.ZTest(), sw.Rule(5, 9), 0, scheduler=started.scheduler_address)
        assert client.run(os.getpid) == before


def test_a_workers_address_is_not_a_schedulers():
    with local_cluster(1) as started, pytest.raises(sw.InputError, match="No Dask scheduler"):
        list(run(abs, [1], scheduler=started.workers[0].worker_address))


def test_a_cluster_without_workers_is_reported(monkeypatch):
    monkeypatch.setattr(cluster, "IDLE_SECONDS", 0.2)
    with local_cluster(0) as empty, pytest.raises(sw.StopwiseError, match="no workers"):
        list(run(abs, [1], scheduler=empty.scheduler_address))


@contextlib.contextmanager
def held_port(listening):
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


# The test holds the port throughout, so attempts to reconnect can reach nothing else.
SCHEDULER = """
import distributed, sys
with distributed.LocalCluster(
    n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", host="127.0.0.1",
    scheduler_port=int(sys.argv[1]), dashboard_address="127.0.0.1:0",
    scheduler_kwargs={"dashboard": False}, silence_logs=50,
):
    print(flush=True)
    input()
"""
USER = """
import sys, stopwise
from stopwise.engines import cluster, parallel
cluster.SILENT_SECONDS = cluster.CONNECT_SECONDS = 2
try:
    for result in parallel.run(abs, range(10**5), scheduler=sys.argv[1]):
        if not result:
            print(flush=True)
except stopwise.StopwiseError as error:
    sys.exit(error)
"""


@contextlib.contextmanager
def script(code, argument):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, argument], text=True, **pipes) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="shares a bound port")
@pytest.mark.parametrize("fate", ["SIGSTOP", "SIGKILL"])
def test_a_frozen_or_killed_scheduler_gets_one_message(fate):
    with (
        held_port(False) as address,
        script(SCHEDULER, address.rpartition(":")[2]) as scheduler,
        script(USER, address) as user,
    ):
        scheduler.send_signal(getattr(signal, fate))
        errors = user.communicate(timeout=60)[1]
    assert errors.startswith("The connection to the Dask scheduler was lost.")
    assert len(errors.splitlines()) == 1


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_scheduler_gets_one_message(listening):
    arguments = "design one-sample-t --n-min 5 --n-max 9 --effect 0 --simulate --scheduler"
    with held_port(listening) as address:
        done = subprocess.run(
            [sys.executable, "-m", "stopwise", *arguments.split(), address],
            capture_output=True,
            text=True,
            timeout=30,
        )
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: No Dask scheduler answers at '{address}'")
    assert len(done.stderr.splitlines()) == 1


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "stopwise.engines.cluster")
    with held_port(False) as address, pytest.raises(sw.InputError, match=r"\.\[dask\]"):
        list(run(abs, [1], scheduler=address))
