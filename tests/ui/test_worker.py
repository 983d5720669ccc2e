import threading

import pytest
from PySide6.QtCore import QObject

from wizard.model.event import LogLine
from wizard.model.finding import problem
from wizard.ui import errors
from wizard.ui.worker import Worker, end_all_jobs


@pytest.fixture
def worker():
    owner = QObject()
    yield Worker(owner)


def start(worker, work):
    seen = []
    worker.events.connect(seen.extend)
    worker.start(work, seen.append, seen.append, lambda: seen.append("cancelled"))
    return seen


def test_every_event_arrives_in_order_before_the_result(qtbot, worker):
    def work(emit, _cancellation):
        for number in range(25_000):
            emit(LogLine(str(number)))
        return "result"

    seen = start(worker, work)
    qtbot.waitUntil(lambda: not worker.busy, timeout=30_000)
    assert seen == [*(LogLine(str(number)) for number in range(25_000)), "result"]


def test_work_runs_in_another_thread_and_callbacks_in_the_windows(qtbot, worker):
    threads = []
    worker.call(
        threading.current_thread, lambda used: threads.extend((used, threading.current_thread())), print
    )
    qtbot.waitUntil(lambda: bool(threads))
    assert threads[0] is not threading.main_thread()
    assert threads[1] is threading.main_thread()


def test_a_job_that_outruns_the_window_waits(worker):
    finished = threading.Event()

    def work(emit, cancellation):
        for _ in range(50_000):
            emit(LogLine("x"))
        finished.set()

    start(worker, work)
    assert not finished.wait(0.5)
    end_all_jobs(30)
    assert finished.is_set()


def test_a_job_lets_the_window_finish_its_turn_first(qtbot, worker, monkeypatch):
    monkeypatch.setattr("wizard.ui.worker._HEAD_START_SECONDS", 60)
    began = threading.Event()
    start(worker, lambda _emit, _cancellation: began.set())
    assert not began.wait(0.1)
    qtbot.waitUntil(began.is_set)


def test_a_job_that_is_abandoned_at_once_still_runs(worker):
    began = threading.Event()
    start(worker, lambda _emit, _cancellation: began.set())
    worker.abandon()
    assert began.wait(30)


def test_cancel_reaches_the_job(qtbot, worker):
    seen = start(worker, lambda _emit, cancellation: cancellation.sleep(60))
    worker.cancel()
    qtbot.waitUntil(lambda: seen == ["cancelled"])


def test_a_replaced_job_is_never_heard_from(qtbot, worker):
    first = []
    worker.call(lambda: "stale", first.append, first.append)
    second = start(worker, lambda _emit, _cancellation: "fresh")
    qtbot.waitUntil(lambda: second == ["fresh"])
    assert first == []


def test_a_problem_arrives_as_it_was_raised(qtbot, worker):
    raised = problem("broken", "It broke", "Mend it.")

    def work(_emit, _cancellation):
        raise raised

    seen = start(worker, work)
    qtbot.waitUntil(lambda: seen == [raised])


def test_an_unexpected_error_names_its_log_and_hides_secrets(qtbot, worker, tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "_log_file", None)
    errors.log_errors_in(tmp_path)
    address = "http://me:hunter2@proxy"

    def work(_emit, _cancellation):
        raise RuntimeError(address)

    seen = start(worker, work)
    qtbot.waitUntil(lambda: bool(seen))
    (log,) = tmp_path.iterdir()
    assert str(log) in seen[0].finding.fix
    assert "Traceback" in log.read_text()
    assert "hunter2" not in log.read_text() + seen[0].finding.evidence
