import contextlib
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stopwise as sw
from stopwise import progress
from stopwise.engines import parallel
from stopwise.engines.parallel import run, settle_seed, split


def draws(**options):
    return list(
        run(lambda chunk: chunk.rng().random(chunk.size).tolist(), split(23, 4, 7), **options)
    )


@given(st.integers(1, 10**6), st.integers(100, 10**5))
def test_chunks_hold_exactly_the_studies_and_share_them_evenly(studies, size):
    sizes = [chunk.size for chunk in split(studies, size, 0)]
    assert sum(sizes) == studies
    assert max(sizes) <= min(size, min(sizes) + 1)


def test_streams_differ_by_seed_chunk_and_key():
    chunks = [*split(2, 1, 1), *split(2, 1, 2)]
    assert len({chunk.rng(*key).random() for chunk in chunks for key in [(), (0,), (1,)]}) == 12


def test_a_missing_seed_is_drawn():
    assert len({settle_seed(None) for _ in range(5)}) > 1
    assert settle_seed(0) == 0


@pytest.mark.parametrize("seed", [-1, 1.5, 2**53, "x", True])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(sw.InputError, match="`seed`"):
        settle_seed(seed)


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"workers": 1.5}, {"workers": 257}, {"workers": 2, "scheduler": "unused"}],
)
def test_bad_workers_are_refused(options):
    with pytest.raises(sw.InputError, match="`workers`"):
        draws(**options)


def test_the_result_does_not_depend_on_the_workers():
    assert draws(workers=1) == draws(workers=2) == draws()


def test_short_work_stays_in_this_process():
    assert set(run(lambda _: os.getpid(), range(50))) == {os.getpid()}


def test_long_work_moves_to_other_processes(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_SHARING", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    tasks, processes = zip(*run(lambda task: (task, os.getpid()), range(6)), strict=True)
    assert tasks == tuple(range(6))
    assert processes[0] == os.getpid()
    assert os.getpid() not in processes[1:]


def test_work_that_cannot_be_sent_stays_here_unless_workers_were_asked_for(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_SHARING", 0)
    lock = threading.Lock()
    assert list(run(lambda _: lock.locked(), range(4))) == [False] * 4
    with pytest.raises(sw.InputError, match="cannot be sent"):
        list(run(lambda _: lock.locked(), range(4), workers=2))


def test_progress_is_reported():
    heard = []
    with progress.listening(lambda *report: heard.append(report)):
        draws(label="Drawing")
    assert heard == [("Drawing", done, 6) for done in range(7)]


def test_an_error_in_a_worker_arrives_whole():
    def work(_):
        raise sw.InputError("No.", "data")

    with pytest.raises(sw.InputError, match="No") as caught:
        list(run(work, range(2), workers=2))
    assert caught.value.argument == "data"


def test_the_tasks_of_a_dead_worker_are_run_again(tmp_path):
    def work(task):
        if task == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return task

    assert list(run(work, range(8), workers=2)) == list(range(8))
    assert (tmp_path / "died").exists()


def test_workers_that_keep_dying_are_reported():
    with pytest.raises(sw.StopwiseError, match="keep dying"):
        list(run(lambda _: os._exit(1), range(2), workers=2))


def test_a_listener_can_abandon_a_run():
    def listener(label, done, total):
        if done:
            raise TimeoutError

    with progress.listening(listener), pytest.raises(TimeoutError):
        list(run(abs, range(1000), workers=2))


def test_abandoning_one_run_harms_no_other():
    kept, dropped = (run(abs, range(40), workers=2) for _ in range(2))
    assert next(kept) == next(dropped) == 0
    dropped.close()
    assert list(kept) == list(range(1, 40))


def test_a_finished_run_leaves_its_processes_to_the_next():
    list(run(abs, range(4), workers=2))
    started = {child.pid for child in psutil.Process().children()}
    assert set(run(lambda _: os.getpid(), range(4), workers=2)) <= started


@pytest.mark.skipif(sys.platform == "win32", reason="uses a process group")
@pytest.mark.parametrize("warm", [0, 1.5], ids=["while workers start", "while they work"])
def test_ctrl_c_leaves_no_process_no_file_and_no_traceback(tmp_path, warm):
    arguments = "design two-sample-t --n-min 20 --n-max 300 --effect 0.2 --studies 1e8 --workers 2"
    command = psutil.Popen(
        [sys.executable, "-m", "stopwise", *arguments.split(), "--csv", "out.csv"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    with command:
        try:
            children = []
            while sum("LokyProcess" in " ".join(child.cmdline()) for child in children) < 2 or (
                sum(child.cpu_times().user for child in children) < warm + 0.1
            ):
                with pytest.raises(psutil.TimeoutExpired):
                    command.wait(0.02)
                children = command.children(recursive=True)
            os.killpg(command.pid, signal.SIGINT)  # as a terminal does
            _, errors = command.communicate(timeout=30)
            _, left = psutil.wait_procs(children, timeout=0.5)
            running = [child for child in left if child.status() != psutil.STATUS_ZOMBIE]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
    assert (command.returncode, errors.strip(), running) == (130, "Interrupted.", [])
    assert not list(tmp_path.iterdir())
