import os
import pickle
import time
from pathlib import PureWindowsPath

from loopengine.measure.jobs import Job, open_runner
from loopengine.measure.jobs.archive import JobArchive, _PortablePath
from loopengine.measure.jobs.bundles import Bundle


def test_jobs_come_in_order_if_asked_and_are_read_lazily():
    def nap(number):
        time.sleep(0.3 if number == 0 else 0)
        return number

    jobs = (Job(nap, None, (number,)) for number in range(10**9))
    with open_runner(workers=2) as runner:
        outcomes = runner.run(jobs, ordered=True)
        assert [next(outcomes)[1].result() for _ in range(30)] == list(range(30))


def test_a_job_does_not_die_of_what_an_earlier_one_left_in_its_process():
    def spoil():
        os.environ["SPOILT"] = "1"

    def mind(always):
        if always or "SPOILT" in os.environ:
            os._exit(3)

    with open_runner(workers=1) as runner:
        jobs = [Job(spoil, None), Job(mind, None, [False]), Job(mind, None, [True])]
        errors = [outcome.error for _, outcome in runner.run(jobs, ordered=True)]
    assert errors == [None, None, "its process exited with status 3"]


def test_only_jobs_of_one_group_share_a_process():
    with open_runner(workers=1) as runner:
        jobs = [Job(os.getpid, None, group=group) for group in "aab"]
        first, second, third = (outcome.result() for _, outcome in runner.run(jobs, ordered=True))
    assert first == second != third


def test_an_archive_holds_no_path_of_its_system_and_moves_files_and_their_folders(tmp_path):
    (file := tmp_path / "my files/game.py").parent.mkdir()
    file.write_text("1")
    data = {"type": f"{file}:Game", "folders": [str(file.parent)], "text": "a:b", "number": 1}
    packed = pickle.dumps(JobArchive(Bundle("scene", data, tmp_path, (file,), 1, 1)))
    assert b"pathlib" not in packed
    bundle, _ = pickle.loads(packed).unpack(tmp_path / "root")
    (moved,) = (tmp_path / "root").rglob("game.py")
    assert moved.read_text() == "1"
    assert bundle.data == data | {"type": f"{moved}:Game", "folders": [str(moved.parent)]}


def test_files_on_two_windows_drives_stay_apart():
    assert [_PortablePath.of(PureWindowsPath(drive, "/a.lp")).parts for drive in ("C:", "D:")] == [
        ("C", "a.lp"),
        ("D", "a.lp"),
    ]
