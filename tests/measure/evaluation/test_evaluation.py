import csv
import json
import re
import shlex
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import psutil
import pytest

import loopengine
from loopengine import InputError, RunError
from loopengine.measure.evaluation import compare, evaluate

CART = """
import os, time
from dataclasses import dataclass
import loopengine
from parts.tuning import GAIN

@dataclass
class State:
    x: int = 0
    push: int = 0
    tick: int = 0

class Cart(loopengine.Game):
    class Settings(loopengine.Settings):
        gate: str = ""
    def reset(self, seed):
        self.state, self.seed = State(x=seed), seed
    def step(self, dt):
        # From seed 3 on, a game says that it has begun and waits for the gate to open.
        while self.settings.gate and self.seed >= 3 and not os.path.exists(self.settings.gate):
            open(f"{self.settings.gate}-{os.getpid()}", "w").close()
            time.sleep(0.02)
        self.state.x += self.state.push * GAIN
        self.state.tick += 1
    @property
    def over(self):
        return self.state.tick >= 10
    def result(self):
        return {"x": self.state.x}
"""
PLAYER = """
from loopengine import Brain, Decision
class Player(Brain):
    cheap = True
    def think(self, percept):
        {}
"""
SCENE = """
game: {type: "cart.py:Cart"}
brains:
  driver: {type: "entries/one.py:Player", sensors: [x], actuators: [push]}
"""


def pushing(push):
    return PLAYER.format(f'return Decision(set={{"push": {push}}})')


@pytest.fixture
def write(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")

    monkeypatch.chdir(tmp_path)
    for name, text in {"cart.py": CART, "cart.yaml": SCENE, "parts/tuning.py": "GAIN = 1"}.items():
        write(name, text)
    write("entries/one.py", pushing(1))
    write("entries/two.py", pushing(2))
    return write


ENTRIES = "brains.driver.type=entries/*.py:Player"


def scores(report):
    return [run["result"]["x"] for run in report["runs"]]


def wait_for(condition):
    until = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < until
        time.sleep(0.05)
    return found


def waiting_games(folder):
    return [int(file.name.split("-")[1]) for file in folder.glob("gate-*")]


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_each_game_is_the_one_that_run_plays(cli, tmp_path):
    varied = ["--brain", "left=bot", "--brain", "left=random", "--sweep", "brains.left.latency_ticks=0,9"]
    report = cli("eval", "pong", "--seeds", "4-5", "--ticks", 300, *varied, "--out", "o é", "--json").json
    assert len(report["runs"]) == 8 == len({run["checksum"] for run in report["runs"]})
    alone = loopengine.run(
        "pong",
        view="none",
        fast=True,
        ticks=300,
        seed=5,
        brain=["left=random"],
        set=["brains.left.latency_ticks=9"],
    )
    last = report["runs"][-1]
    assert (last["entrant"], last["seed"], last["status"]) == ("left=random, latency_ticks=9", 5, "ok")
    assert (last["checksum"], last["result"]) == (alone["checksum"], alone["result"])
    assert json.loads((tmp_path / "o é/report.json").read_text()) == report
    with (tmp_path / "o é/runs.csv").open() as file:
        assert [row["checksum"] for row in csv.DictReader(file)] == [
            run["checksum"] for run in report["runs"]
        ]
    page = (tmp_path / "o é/report.html").read_text()
    assert "left against brains.left.latency_ticks" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert (tmp_path / "o é/report-1-left-against-brains-left-latency_ticks.svg").exists()
    assert shlex.split(report["command"])[:7] == ["loopengine", "eval", "pong", "--seeds", "4-5", *varied[:2]]
    assert report["versions"]["pymunk"] == metadata.version("pymunk")
    again = loopengine.run(report["scenes"][last["entrant"]], view="none", fast=True, ticks=300, seed=5)
    assert again["checksum"] == last["checksum"]


def test_it_resumes_and_redoes_only_what_an_edit_has_outdated(write):
    def play(seeds, **options):
        report = evaluate(
            "cart.yaml", seeds, sweep=[ENTRIES], out="out", workers=1, **{"resume": True} | options
        )
        return report["played"], scores(report)

    assert play("1-2") == (4, [11, 12, 21, 22])
    assert play("1-3") == (2, [11, 12, 13, 21, 22, 23])
    write("entries/one.py", pushing(3))
    assert play("1") == (1, [31, 21])
    write("parts/tuning.py", "GAIN = 2")
    assert play("1") == (2, [61, 41])
    assert play("1", ticks=5) == (2, [31, 21])
    assert play("1", resume=False) == (2, [61, 41])


READER = "from pathlib import Path" + PLAYER.format(
    'return Decision(set={"push": int(Path(__file__).with_name("push.txt").read_text())})'
)


def test_stored_games_are_reused_only_on_request(write):
    def play(seeds, **options):
        report = evaluate("cart.yaml", seeds, out="out", workers=1, **options)
        return report["played"], scores(report)

    write("entries/one.py", READER)
    write("entries/push.txt", "1")
    assert play("1-2") == (2, [11, 12])
    write("entries/push.txt", "2")
    assert play("1") == (1, [21])
    # Seed 1 has shown that the older games are out of date.
    assert play("1-2", resume=True) == (1, [21, 22])


def test_a_game_in_which_a_brain_loses_its_process_fails_and_is_played_again(write):
    dies = "import os; percept.tick == 5 and os.path.exists('die') and os._exit(9); "
    write("entries/one.py", PLAYER.format(dies + 'return Decision(set={"push": 1})'))
    options = {"set": ["brains.driver.executor=process"], "out": "out", "resume": True}
    write("die", "")
    with pytest.raises(RunError, match=r"every game failed.*status 9"):
        evaluate("cart.yaml", "1", **options)
    Path("die").unlink()
    assert scores(evaluate("cart.yaml", "1", **options)) == [11]


def test_entrants_keep_their_own_modules_and_no_game_sees_an_earlier_one(write):
    player = "import helpers" + PLAYER.format('helpers.N += 1; return Decision(set={"push": helpers.N})')
    for name, start in ("a", 0), ("b", 100):
        write(f"entries/{name}/entry.py", player)
        write(f"entries/{name}/helpers.py", f"N = {start}")
    options = {
        "sweep": ["brains.driver.type=entries/*/entry.py:Player"],
        "set": ["brains.driver.executor=inline"],
    }
    assert scores(evaluate("cart.yaml", "0-1", workers=1, **options)) == [55, 56, 1055, 1056]


def without_rules(table):
    """In a pipe on Windows, a table has bars between its columns."""
    return table.replace("|", " ")


def test_an_entrant_that_is_too_slow_for_its_deadline_is_marked(write, cli):
    write("entries/one.py", PLAYER.format('import time; time.sleep(0.03); return Decision(set={"push": 3})'))
    slot = "brains.driver"
    variants = [
        f"slow:{slot}.deadline.ms=20",
        f"late:{slot}.deadline.ms=20",
        f"late:{slot}.latency_ticks=3",
        "free",
    ]
    options = [word for one in variants for word in ("--variant", one)]
    printed = cli("eval", "cart.yaml", "--seed", 1, "--rank", "x", *options, "--out", "out").stdout
    assert re.search(r"slow \(!\) +1 .*\nfree +1 ", without_rules(printed))
    for name in "slow", "late":
        assert f'warning: {name}: in slot "driver", no answer met its deadline of 20 ms' in printed
    thinking = json.loads(Path("out/report.json").read_text())["summary"][1]["thinking"]["driver"]
    assert (thinking["thinks"], thinking["overruns"], thinking["mean_ms"] >= 29) == (10, 0, True)


def test_the_cause_of_a_game_that_will_not_repeat_is_named(write):
    write("cart.py", CART.replace("push * GAIN", "push * time.time_ns()"))
    (warning,) = evaluate("cart.yaml", "1-2", workers=1)["warnings"]
    assert re.search(r"may not repeat: Cart reads the clock .*cart.py:\d+", warning)


def test_any_pair_can_be_compared(write):
    report = evaluate(
        "cart.yaml", "1-2", sweep=["brains.driver.latency_ticks=0,1,3"], against=["3"], workers=1
    )
    found = {
        (one["entrant"], one["against"]): one["differences"]["x"]["mean"] for one in report["comparisons"]
    }
    assert found == {("latency_ticks=0", "latency_ticks=3"): 3, ("latency_ticks=1", "latency_ticks=3"): 2}
    assert compare(report, "latency_ticks=1", "latency_ticks=0")["differences"]["x"]["mean"] == -1


def test_a_folder_takes_one_evaluation_at_a_time_and_a_refused_one_leaves_none(write):
    def second(*_):
        evaluate("cart.yaml", "1", out="new/out")

    with pytest.raises(InputError, match="another command is writing"):
        evaluate("cart.yaml", "1", out="new/out", workers=1, progress=second)
    assert not Path("new").exists()


def test_a_class_in_the_calling_script_is_played_again_once_edited(write):
    def play(push, *how):
        scene = {"game": {"type": "cart.py:Cart"}, "brains": {"a": {"type": "?", "actuators": ["push"]}}}
        call = f"report = evaluate({scene}, '1', out='out', resume=True)".replace("'?'", "Player")
        said = "print(report['played'], report['runs'][0]['result']['x'])"
        write("script.py", f"from {evaluate.__module__} import evaluate{pushing(push)}{call}\n{said}")
        return subprocess.check_output([sys.executable, *(how or ["script.py"])], text=True).strip()

    assert [play(1), play(1), play(2)] == ["1 11", "0 11", "1 21"]
    as_a_notebook = "-c", "exec(open('script.py').read())"
    assert [play(push, *as_a_notebook) for push in (3, 4)] == ["1 31", "1 41"]


def test_an_entrant_that_changes_folder_harms_no_other(write):
    write("entries/moves.py", "import os; os.chdir(os.path.dirname(__file__))" + pushing(3))
    assert scores(evaluate("cart.yaml", "1", sweep=[ENTRIES], workers=1)) == [31, 11, 21]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name is always Unicode")
def test_a_name_that_is_not_utf_8_plays_and_is_stored(write):
    write("entries/Jos\udc82.py", pushing(3))
    for played in 1, 0:
        report = evaluate(
            "cart.yaml", "1", sweep=["brains.driver.type=entries/J*.py:Player"], out="out", resume=True
        )
        assert (report["played"], scores(report)) == (played, [31])


def test_a_result_need_not_exist_before_the_first_tick(write):
    write("cart.py", CART.replace('{"x": self.state.x}', '{"x": self.state.x / self.state.tick}'))
    assert scores(evaluate("cart.yaml", "0", workers=1)) == [1]


def test_time_in_which_the_command_is_suspended_counts_against_no_game(write, tmp_path):
    write("entries/one.py", PLAYER.format("open('gate-1', 'w').close(); import time; time.sleep(0.1)"))
    options = ["--seed", "1", "--set", "brains.driver.limits.seconds=1", "--out", "out"]
    with psutil.Popen([sys.executable, "-m", "loopengine", "eval", "cart.yaml", *options]) as started:
        wait_for((tmp_path / "out").exists)
        (tmp_path / "gate-1").unlink(missing_ok=True)
        wait_for((tmp_path / "gate-1").exists)
        started.suspend()
        time.sleep(3.2)
        started.resume()
        assert started.wait() == 0


def test_an_interrupted_evaluation_keeps_its_games_and_leaves_no_process(write, tmp_path, cli):
    command = [
        "eval",
        "cart.yaml",
        "--seeds",
        "1-4",
        "--set",
        f"game.gate={tmp_path / 'gate'}",
        "--out",
        "out",
    ]
    started = subprocess.Popen([sys.executable, "-m", "loopengine", *command, "--workers", "1"])
    try:
        pids = wait_for(lambda: waiting_games(tmp_path))
        wait_for(lambda: sum(f.read_text().count('"game"') for f in tmp_path.glob("out/*.jsonl")) == 2)
    finally:
        started.kill()
        started.wait()
    wait_for(lambda: not any(map(alive, pids)))
    with (tmp_path / "out/results.jsonl").open("a") as file:
        file.write('{"entrant":"cart","seed":3,"ke')
    write("gate", "")
    report = cli(*command, "--resume", "--json").json
    assert (report["reused"], scores(report)) == (2, [11, 12, 13, 14])
    assert cli(*command, "--resume", "--json").json["reused"] == 4


def test_ctrl_c_reports_the_games_so_far_and_stops_the_rest(write, tmp_path):
    def interrupt(done, total, runner):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(RunError, match="interrupted after 2 of 9 games") as raised:
        evaluate("cart.yaml", "1-9", set=[f"game.gate={tmp_path / 'gate'}"], workers=1, progress=interrupt)
    assert scores(raised.value.report) == [11, 12]
    assert not any(map(alive, waiting_games(tmp_path)))


def test_a_python_entrant_fails_alone_whatever_it_does(write):
    faults = {
        "syntax": ("def (", "SyntaxError"),
        "quits_on_import": ("import os; os._exit(3)", "exited with status 3"),
        "raises": (PLAYER.format("1 / 0"), "ZeroDivisionError"),
        "quits": (PLAYER.format("import os; os._exit(7)"), "exited with status 7"),
        "spins": (PLAYER.format("while True: pass"), "hung"),
        "holds_the_gil": (PLAYER.format("import re; re.match('(a*)*b', 'a' * 99)"), "hung"),
        "silent": (PLAYER.format("return None"), "never answered"),
    }
    for name, (source, _) in faults.items():
        write(f"entries/{name}.py", source)
    odd = "=$x^$ é" if sys.platform == "win32" else "=<b>$x^$ é"
    write(f"entries/{odd}.PY", pushing(2))
    limits = ["brains.driver.limits.seconds=1"]
    report = evaluate("cart.yaml", "1", sweep=[ENTRIES], set=limits, rank="x", out="out", workers=2)
    rows = {Path(row["entrant"]).stem: row for row in report["summary"]}
    assert [(name, row["rank"]) for name, row in rows.items()][:3] == [
        (odd, 1),
        ("two", 1),
        ("one", 3),
    ]
    for name, (_, reason) in faults.items():
        assert (rows[name]["status"], rows[name]["rank"]) == ("failed", None)
        assert reason in rows[name]["reason"]
    assert "<b>" not in Path("out/report.html").read_text(encoding="utf-8")


def test_a_class_of_logic_programs_is_ranked(write, cli):
    write("asp.yaml", SCENE.replace('"entries/one.py:Player"', "asp, program: entries/slow.lp"))
    write("entries/slow.lp", "set(push(1)).")
    write("entries/fast.lp", '#include "../parts/push.lp".')
    write("parts/push.lp", "set(push(5)).")
    write("entries/broken.lp", "set(push(X)).")
    write("entries/explodes.lp", "n(1..2000000000). set(push(1)) :- n(1).")
    write("entries/unsat.lp", ":- x(_).")
    write("entries/silent.lp", "a.")
    options = ["--sweep", "brains.driver.program=entries/*.lp", "--set", "brains.driver.limits.memory_mb=150"]
    printed = cli("eval", "asp.yaml", "--seeds", "1", "--rank", "x", *options).stdout
    assert re.search(
        r"entries[/\\]fast.lp +1 +1 +51.0 *\nentries[/\\]slow.lp +2 +1 +11.0", without_rules(printed)
    )
    for line in r"broken.lp failed.*unsafe", "explodes.lp failed.*limits", "unsat.lp failed.*no answer set":
        assert re.search(line, printed)
    assert re.search("silent.lp failed.*never answered", printed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": ["brains.driver.latency_tiks=1,2"]}, 'did you mean "latency_ticks"'),
        ({"sweep": ["brains.driver.latency_ticks=1,-2"]}, "latency_ticks=-2"),
        ({"sweep": ["brains.driver.type=entry/*.py:Player"]}, "no file matches"),
        ({"sweep": ["seed=1,2"]}, "--seeds"),
        ({"sweep": ["a=1..99", "b=1..99"]}, "9,801 entrants"),
        ({"rank": "X"}, 'did you mean "x"'),
        ({"out": "cart.py"}, "is a file"),
        ({"out": "mine"}, "--force"),
        ({"resume": True}, "needs the --out"),
        ({"against": ["crat"]}, 'did you mean "cart"'),
    ],
)
def test_a_mistake_in_the_command_is_bad_input(write, options, message):
    write("mine/report.html", "my own")
    with pytest.raises(InputError, match=message):
        evaluate("cart.yaml", "1", workers=1, **options)
    assert Path("mine/report.html").read_text() == "my own"


def test_it_fails_if_every_game_does(write, cli):
    write("entries/one.py", PLAYER.format("print('noise'); 1 / 0"))
    done = cli("eval", "cart.yaml", "--seed", 1, "--json", status=1)
    assert [run["status"] for run in done.json["runs"]] == ["failed"]
    assert "every game failed" in done.stderr


@pytest.mark.parametrize("address", ["", "foo://127.0.0.1:1", "127.0.0.1:x", "127.0.0.1"])
def test_a_scheduler_needs_a_whole_address(address):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="needs an address"):
        evaluate("pong", "1", scheduler=address)


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers in a folder of their own, with every port on loopback."""
    pytest.importorskip("distributed")
    folder, started = tmp_path_factory.mktemp("cluster"), []
    safe = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    safe += ["--scheduler-file", "scheduler.json"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--death-timeout", "60", "--local-directory", "."]
    try:
        for role in (["scheduler", "--port", "0", "--idle-timeout", "120s"], worker, worker):
            command = [sys.executable, "-m", "dask", *role, *safe]
            started.append(psutil.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        wait_for(lambda: (file := folder / "scheduler.json").exists() and file.read_text().endswith("}"))
        yield json.loads((folder / "scheduler.json").read_text())["address"], started
    finally:
        for process in started:
            if process.poll() is None:
                process.kill()
            process.wait()


def test_a_cluster_gives_the_same_games_though_a_worker_is_killed(write, cluster, tmp_path):
    address, (scheduler, *workers) = cluster
    write("entries/three.py", "import cart\n" + PLAYER.format("assert 'loopengine-' not in cart.__file__"))
    write("entries/two.py", READER + "    def files(self): return [Path(__file__).with_name('push.txt')]")
    # Large enough to be sent once, and made again if its holder is the worker that dies.
    write("entries/push.txt", "2" + " " * 2**20)
    options = ["--seeds", "1-5", "--sweep", ENTRIES, "--set", f"game.gate={tmp_path / 'gate'}", "--json"]
    command = [sys.executable, "-m", "loopengine", "eval", "cart.yaml", *options]
    with subprocess.Popen([*command, "--scheduler", address], stdout=subprocess.PIPE) as started:
        try:
            pids = wait_for(lambda: len(found := waiting_games(tmp_path)) == 2 and found)
            assert {psutil.Process(pid).ppid() for pid in pids} == {worker.pid for worker in workers}
            listening = [
                c for p in (scheduler, *workers) for c in p.net_connections() if c.status == "LISTEN"
            ]
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
            workers[0].kill()
            wait_for(lambda: sum(map(alive, pids)) == 1)
            write("gate", "")
            remote = json.loads(started.communicate(timeout=90)[0])
        finally:
            started.kill()
    local = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    # The entrant that tells them apart shows that the workers played shipped copies of the files.
    sound = [[run for run in one["runs"] if "three" not in run["entrant"]] for one in (remote, local)]
    assert sound[0] == sound[1]
    assert [run["status"] for run in sound[0]] == ["ok"] * 10
    assert [one["summary"][1]["status"] for one in (remote, local)] == ["failed", "ok"]


def test_leaving_a_cluster_stops_the_games_that_have_begun(write, cluster, tmp_path):
    """This rests on the state of a worker's tasks, which Dask does not promise to keep."""

    def interrupt(done, total, runner):
        if done:
            wait_for(lambda: waiting_games(tmp_path))
            raise KeyboardInterrupt

    gate = f"game.gate={tmp_path / 'gate'}"
    with pytest.raises(RunError, match="interrupted"):
        evaluate(
            "cart.yaml",
            "2-3",
            set=[gate, "brains.driver.limits.seconds=999"],
            scheduler=cluster[0],
            progress=interrupt,
        )
    wait_for(lambda: not any(map(alive, waiting_games(tmp_path))))
