import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loopengine
from loopengine import InputError, load_scene
from loopengine.brains.twin.logs.csv_file import CsvFile
from loopengine.brains.twin.logs.csv_import import CsvOptions
from loopengine.brains.twin.logs.folder import (
    LOGS,
    LogWriter,
    Segment,
    open_logs,
    read_logs,
    read_manifest,
    shard_text,
)
from loopengine.brains.twin.logs.importing import ImportOptions, import_files
from loopengine.brains.twin.logs.recording import record, with_pool
from loopengine.brains.twin.logs.section import layout_of
from loopengine.brains.twin.training.dataset import TEST, TRAINING, VALIDATION, Dataset
from loopengine.measure.jobs.bundles import bundle_of


def read(folder):
    return list(read_logs(folder, read_manifest(folder).layout))


def same(ours, theirs):
    return [(*s[:3], s.rows.tolist(), s.genuine.tolist()) for s in ours] == [
        (*s[:3], s.rows.tolist(), s.genuine.tolist()) for s in theirs
    ]


def test_record_writes_five_logs_with_the_thesis_columns_and_keeps_what_is_there(cli, tmp_path):
    report = cli("predictor", "record", "pong", "--rows", 700, "--out", "é logs", "--json").json
    assert (report["rows"], report["matches"]) == (700, 4)
    files = [(tmp_path / "é logs" / f"{log}-0000.csv").read_text().splitlines() for log in LOGS]
    assert [len(lines) for lines in files] == [701] * 5
    keys = ("match", "tick", "player", "origin")
    assert [sum(not n.endswith(keys) for n in lines[0].split(";")) for lines in files] == [16, 12, 8, 4, 2]
    assert "--append" in cli("predictor", "record", "pong", "--rows", 9, "--out", "é logs", status=2).stderr


def test_appended_matches_are_new_and_draw_their_players(tmp_path):
    for append in (False, True):
        record(load_scene("pong"), 1000, tmp_path, ["idle", {"preset": "bot", "style": 3}], append=append)
    segments = read(tmp_path)
    assert len({segment.match for segment in segments}) == 10
    assert {player for segment in segments for player in segment.players} == {"idle", "bot#3"}
    for segment in segments:
        assert list(segment.rows[:, -2:].any(0)) <= [player != "idle" for player in segment.players]
    with pytest.raises(InputError, match=r"game\.ball_speed = 1"):
        record(load_scene("pong", set=["game.ball_speed=2"]), 10, tmp_path, append=True)


def test_players_files_are_packed_for_a_cluster():
    packed = bundle_of(with_pool(load_scene("pong-net"), "left", ["ppo"]), with_files=True)
    assert any(str(name).endswith("ppo.onnx") for name in packed.files)


def test_the_stored_sample_is_still_read(samples):
    (segment,) = read(samples)
    assert segment.rows.shape == (30, 18)
    assert np.abs(segment.rows[0, :4]).tolist() == pytest.approx([0.064, 0.044, 3.2, 2.2])


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=36, max_size=36), st.text(max_size=8))
def test_rows_come_back_to_seven_digits_and_names_stay_text(tmp_path_factory, layout, numbers, name):
    folder, rows = tmp_path_factory.mktemp("round"), np.array(numbers, np.float32).reshape(2, 18)
    genuine = np.array([[True, False], [False, True]])
    texts = shard_text(layout, [Segment(7, 3, (f"={name}", "b;c"), rows, genuine)])
    LogWriter(folder, {"type": "pong"}, layout).write(0, texts)
    (back,) = read(folder)
    assert (back.match, back.first_tick, back.genuine.tolist()) == (7, 3, genuine.tolist())
    assert np.allclose(back.rows, rows, 1e-6, 1e-12)
    assert b";=" not in texts["commands"]


def decimal_commas(text):
    header, _, body = text.partition("\n")
    return f"{header}\n{body.replace('.', ',')}"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(";", "\t").encode("utf-16"),
        lambda text: text.replace(";", ",").upper().replace("BOT", "bot").encode(),
        lambda text: decimal_commas(text).encode(),
        lambda text: ('"' + decimal_commas(text).replace(";", '","').replace("\n", '"\n"')[:-1]).encode(),
        lambda text: ("sep=;\nMy match, März;;\n\n" + text.replace("\n", ";;\n;;;\n")).encode("cp1252"),
        lambda text: "\n".join(";".join(line.split(";")[::-1]) for line in text.splitlines()).encode(),
    ],
)
def test_logs_that_went_through_a_spreadsheet_read_the_same(samples, tmp_path, save):
    shutil.copy(samples / "logs.json", tmp_path)
    for file in samples.glob("*.csv"):
        (tmp_path / file.name).write_bytes(save(file.read_text()))
    assert same(read(tmp_path), read(samples))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "game_state-0000.csv",
            lambda t: t.replace(";3.2;", ";#REF!;").replace(";-3.2;", ";#REF!;"),
            ":2: .*#REF",
        ),
        ("game_state-0000.csv", lambda t: t.replace(";-4;", ";nan;"), ":2: .*not a number"),
        ("game_state-0000.csv", lambda t: t.replace("phase", "fase"), 'no column "phase"'),
        ("game_state-0000.csv", lambda t: t[:-12], ":31: "),
        ("game_state-0000.csv", lambda t: t.replace(";", ",").replace("0.064", "0,064"), ":2: 19 cells"),
        ("game_state-0000.csv", lambda t: t.replace("0.064", "1,064"), ":2: .*one decimal sign"),
        ("game_state-0000.csv", lambda t: t.replace(";-4;", ";-4;0;"), ":2: 19 cells"),
        ("game_state-0000.csv", lambda t: "", "is empty"),
        ("commands-0000.csv", lambda t: "\n".join(t.splitlines()[:-1]), "same matches and ticks"),
        ("commands-0000.csv", lambda t: t.replace(";player", ";bot"), "an origin is"),
        ("logs.json", lambda t: t.replace('"version": 1', '"version": 9'), "version 9"),
        ("logs.json", lambda t: t.replace('"wall"', '"phase"'), "damaged.*twice"),
    ],
)
def test_damaged_logs_are_refused_with_the_cause(samples, tmp_path, name, change, cause):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text(change((samples / name).read_text()))
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


@given(st.one_of(st.binary(max_size=60), st.text('ab;,"\t\r\n 1.e-', max_size=60).map(str.encode)))
def test_any_bytes_give_finite_numbers_or_an_input_error(tmp_path_factory, junk):
    file = tmp_path_factory.getbasetemp() / "junk.csv"
    file.write_bytes(b"a;b\n" + junk)
    try:
        blocks = list(CsvFile(file, ["a", "b"]).blocks(["a"], ["b"]))
    except InputError as error:
        assert "junk.csv" in str(error)
    else:
        assert all(np.isfinite(numbers).all() and len(numbers) == len(texts) for numbers, texts in blocks)


def test_no_window_crosses_a_goal_a_match_or_a_substituted_input(logs, layout):
    segments = read(logs)
    segments[0].genuine[100:110, 0] = False
    data = Dataset(layout, segments, "match", 0)
    first, last = data.windows(data.genuine[:, 0])
    scores = data.rows[:, layout.places(layout.rally)]
    assert len(np.unique(scores, axis=0)) > 3
    assert (scores[first] == scores[last]).all() and (first // 1500 == last // 1500).all()
    assert (last[99], first[110]) == (99, 110) and (first[100:110] == last[100:110]).all()
    assert [(data.match_parts == part).sum() for part in (TRAINING, VALIDATION, TEST)] == [6000, 1500, 1500]


def test_a_split_by_player_keeps_each_player_on_one_side(logs, layout):
    segments = [s._replace(players=(f"p{i % 3}", f"p{(i + 1) % 3}")) for i, s in enumerate(read(logs))]
    data = Dataset(layout, segments, "player", 0)
    pairs = zip(np.ravel([s.players for s in segments]), data.parts[::1500].ravel(), strict=True)
    assert sorted(part for _, part in set(pairs)) == [TRAINING, TRAINING, VALIDATION]


def test_an_imported_recording_marks_what_a_fallback_played(tmp_path, layout):
    outage = "net.clients.left.link.outages=[{at_ms: 2000, for_ms: 1000}]"
    report = loopengine.run(
        "pong-net", set=[outage], fast=True, view="none", ticks=300, record=tmp_path / "a.rec"
    )
    import_files([tmp_path / "a.rec"], tmp_path / "logs", ImportOptions(players={"left": "Ann"}))
    (segment,) = read(tmp_path / "logs")
    assert segment.players == ("Ann", "bot") and len(segment.rows) == 300
    assert (~segment.genuine).sum(0).tolist() == [report["inputs"]["left"]["substituted"], 0] != [0, 0]
    assert read_manifest(tmp_path / "logs").layout.differs(layout) is None


def test_foreign_files_are_mapped_joined_and_resampled(logs, layout, tmp_path):
    rows = read(logs)[0].rows[:401]
    names = {path: f"C{place}" for place, path in enumerate(layout.columns)}
    for file, part in (("state.csv", slice(16)), ("keys.csv", slice(16, 18))):
        header = ",".join(list(names.values())[part])
        np.savetxt(tmp_path / file, rows[::2, part], "%.6f", ",", header=header, comments="")
    files, options = [tmp_path / "state.csv", tmp_path / "keys.csv"], ImportOptions(csv=CsvOptions(names, 25))
    with pytest.raises(InputError, match=r"--column left\.move=HEADER"):
        import_files(files[:1], tmp_path / "logs", options)
    import_files(
        files, tmp_path / "logs", ImportOptions(csv=CsvOptions(names | {"left.position.x": "-4"}, 25))
    )
    (segment,) = read(tmp_path / "logs")
    assert np.allclose(segment.rows[::2], rows[::2], atol=1e-5)
    assert np.quantile(np.abs(segment.rows - rows)[:, :2], 0.9) < 1e-4


@pytest.fixture
def two_sets(samples, tmp_path):
    """The five files of the sample, and the same rows backwards as another match."""
    for file in samples.glob("*.csv"):
        shutil.copy(file, tmp_path)
        header, *lines = file.read_text().splitlines()
        other = ["5;" + line.partition(";")[2] for line in reversed(lines)]
        (tmp_path / file.name.replace("0000", "0001")).write_text("\n".join([header, *other]))
    return sorted(tmp_path.glob("*.csv"))


@pytest.mark.parametrize("order", [lambda file: file.name, lambda file: file.stem[-1]])
def test_sets_of_five_files_are_joined_by_kind(samples, two_sets, tmp_path, order):
    import_files(sorted(two_sets, key=order), tmp_path / "logs", ImportOptions())
    rows = read(samples)[0].rows
    assert [s.rows.tolist() for s in read(tmp_path / "logs")] == [rows.tolist()] * 2


def test_files_that_do_not_belong_together_are_not_joined(two_sets, tmp_path):
    with pytest.raises(InputError, match="give as many like each"):
        import_files(two_sets[1:], tmp_path / "logs", ImportOptions())
    with pytest.raises(InputError, match=r'"tick" differs|"match" differs'):
        import_files([two_sets[2], two_sets[5]], tmp_path / "logs", ImportOptions())


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ({"left.move": "2"}, r"holds 2, but left\.move is one of -1, 0, 1"),
        ({"left.origin": "left.player"}, "an origin is"),
    ],
)
def test_foreign_values_that_the_game_does_not_have_are_refused(two_sets, tmp_path, column, cause):
    with pytest.raises(InputError, match=cause):
        import_files(two_sets, tmp_path / "logs", ImportOptions(csv=CsvOptions(column)))


def test_a_bad_file_leaves_no_half_import(layout, logs, tmp_path, monkeypatch):
    monkeypatch.setattr("loopengine.brains.twin.logs.importing.SHARD_ROWS", 100)
    np.savetxt(
        tmp_path / "good.csv",
        read(logs)[0].rows[:300],
        "%g",
        ";",
        header=";".join(layout.columns),
        comments="",
    )
    (tmp_path / "bad.csv").write_text((tmp_path / "good.csv").read_text() + "oops\n")
    with pytest.raises(InputError, match=r"bad\.csv:302"):
        import_files([tmp_path / "good.csv", tmp_path / "bad.csv"], tmp_path / "logs", ImportOptions())
    assert not list((tmp_path / "logs").glob("*.csv"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("predictor.rules=[fase, score.left, score.right]", 'did you mean "phase"'),
        ("predictor.ball=[wall]", '"wall" is in `ball` but not in physics'),
        ("predictor.rules=[left.reported, score.left, score.right]", "only single numbers"),
        ("predictor.paddle=['{rival}.position.y']", "no variable 'rival'"),
        ("predictor={commands: ['{slot}.reported']}", "under `commands`"),
        ("predictor.players=[lefty]", 'no slot "lefty"'),
    ],
)
def test_a_wrong_predictor_section_names_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        layout_of(load_scene("pong", set=[change]))


@pytest.mark.parametrize("scene", ["pong-net", "pong-reported"])
def test_every_pong_scene_gives_the_logs_that_the_shipped_models_take(layout, scene):
    assert load_scene(scene).data()["predictor"] == load_scene("pong").data()["predictor"]
    assert layout_of(load_scene(scene)).differs(layout) is None


def test_a_players_error_is_measured_on_its_own_body_by_default():
    layout = layout_of(load_scene("pong", set={"predictor": None}))
    assert [{path.split(".")[0] for path in seat.paddle} for seat in layout.seats] == [{"left"}, {"right"}]


def test_a_second_writer_of_a_folder_is_refused_at_the_start(layout, logs, tmp_path):
    scene = load_scene("pong")
    with open_logs(tmp_path, scene, layout, append=True):
        with pytest.raises(InputError, match="another command is writing"):
            record(scene, 10, tmp_path, append=True)
        with pytest.raises(InputError, match="another command is writing"):
            import_files(list(logs.glob("*.csv")), tmp_path, ImportOptions(append=True))


@given(st.lists(st.sampled_from([5, 30, 400, 1500]), min_size=2, max_size=7), st.integers(0, 50))
def test_training_gets_the_bulk_of_the_rows_however_long_the_matches_are(layout, lengths, seed):
    segments = [
        Segment(match, 0, ("a", "b"), np.zeros((length, 18), np.float32), np.ones((length, 2), bool))
        for match, length in enumerate(lengths)
    ]
    parts = Dataset(layout, segments, "match", seed).parts
    assert np.mean(parts == TRAINING) >= 0.5 and np.mean(parts == VALIDATION) >= 0.05
