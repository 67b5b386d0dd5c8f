import os
import time

import pytest

from loopengine import InputError, RunError
from loopengine.loop.worker import ProcessWorker, Service, ThreadWorker, WorkerError


class Counter(Service):
    total = 0

    def add(self, amount):
        self.total += amount
        return self.total

    def fail(self, error):
        raise error

    def wait_until_cancelled(self):
        while not self.cancelled:
            time.sleep(0.005)
        return "cancelled"

    def beat(self, times, seconds):
        for number in range(times):
            self.heartbeat(number, seconds)
            time.sleep(0.12)


@pytest.fixture(params=["thread", "process"])
def worker(request):
    with ThreadWorker(Counter()) if request.param == "thread" else ProcessWorker(Counter) as made:
        yield made


def test_calls_run_in_order_on_one_service_and_errors_keep_their_kind(worker):
    calls = [worker.submit(Counter.add, amount) for amount in (1, 2)]
    with pytest.raises(InputError, match="yours"):
        worker.submit(Counter.fail, InputError("yours")).result()
    with pytest.raises(RunError, match=r"KeyError: 'k' \(test_worker.py"):
        worker.submit(Counter.fail, KeyError("k")).result()
    assert [call.result() for call in (*calls, worker.submit(Counter.add, amount=3))] == [1, 3, 6]


def test_a_call_is_cancelled_while_it_runs_or_waits_and_the_next_is_not(worker):
    calls = [worker.submit(Counter.wait_until_cancelled) for _ in range(2)]
    for call in reversed(calls):
        worker.cancel(call)
    assert [call.result() for call in calls] == ["cancelled"] * 2
    assert not worker.submit(lambda service: service.cancelled).result()


def test_a_heartbeat_gives_progress_and_more_time(worker):
    worker.submit(Counter.add, 0).result()
    call = worker.submit_within(0.5, Counter.beat, 6, 30)
    call.result()
    assert call.progress == 5


@pytest.mark.parametrize(
    ("work", "kind"), [(lambda _: time.sleep(60), "hang"), (lambda _: os._exit(3), "crash")]
)
def test_a_process_that_hung_or_died_is_started_again(work, kind):
    with ProcessWorker(Counter) as worker:
        worker.submit(Counter.add, 5)
        with pytest.raises(WorkerError) as caught:
            worker.submit_within(0.3 if kind == "hang" else 30, work).result()
        assert (caught.value.kind, worker.submit(Counter.add, 1).result()) == (kind, 1)


def test_a_replacement_takes_over_only_if_it_starts():
    with ProcessWorker(Counter) as worker:
        worker.submit(Counter.add, 5)
        with pytest.raises(RunError, match="ZeroDivisionError"):
            worker.replace(lambda: 1 / 0).result()
        assert worker.submit(Counter.add, 1).result() == 6
        worker.replace().result()
        assert worker.submit(Counter.add, 1).result() == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_copy_never_answers():
    with ProcessWorker(Counter) as worker:
        assert worker.submit(lambda _: os.fork()).result() > 0
        assert [worker.submit(Counter.add, 1).result() for _ in range(3)] == [1, 2, 3]
