"""A frame benchmark as tables and files."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...core.outputs import writing
from ...view.report import Section, Table, write_csv, write_html
from ..intervals import Interval
from ..provenance import provenance_sections
from .figures import COUNTS, LATE, NETWORK_COUNTS, NETWORK_PARTS, PARTS
from .plots import plots
from .rounds import Pair, Variant

FILES = ("bench.json", "summary.csv", "frames.csv", "report.html")
_FRAME_HEADER = ("variant", "mode", "side", "round", "tick", "frame_ms", "draw_ms", "sensed", "acted")


def tables(report: dict[str, Any]) -> list[Table]:
    variants, rate = report["variants"], report["frame_rate"]
    method = (
        f"The baseline replays the same decisions with no brain. ± is the 95% interval over rounds. "
        f"A late frame takes over {1000 * LATE / rate:.0f} ms."
    )
    costs = [
        [variant["name"], *(_cost(variant["brains"]["cost_ms"][part]) for part in PARTS)]
        for variant in variants
        if "network" not in variant
    ]
    note = "Draw is per frame, the others per tick. Think is the time that inline brains take from the loop."
    slots = [(variant["name"], name, slot) for variant in variants for name, slot in variant["slots"].items()]
    latencies = [
        [
            f"{name}: {slot['brain']} ({slot['executor']})" if phase == "total" else "",
            phase,
            *_percentiles(ms),
        ]
        for _, name, slot in slots
        if slot["latency_ms"]
        for phase, ms in {"total": slot["latency_ms"], **slot["phases_ms"]}.items()
    ]
    counts = [[variant, name, *(slot[key] for key in COUNTS)] for variant, name, slot in slots]
    found = [
        _frame_table(f"Frames, capped at {rate:g} fps", [(v["name"], v) for v in variants], 2, method),
        _frame_table("Frames, uncapped", [(v["name"], v["uncapped"]) for v in variants], 0, ""),
        Table("Cost to the loop in ms: mean / p99", ["brains", *PARTS], costs, note),
        *_network_tables([variant for variant in variants if "network" in variant]),
        Table("Latency in ms, from percept to decision", ["slot", "phase", "p50", "p99", "max"], latencies),
        Table("Answers", ["brains", "slot", *COUNTS], counts),
    ]
    return [table for table in found if table.rows]


def write_files(folder: Path, report: dict[str, Any], variants: Sequence[Variant]) -> None:
    data, summary, frames, page = (folder / name for name in FILES)
    with writing(data):
        data.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    rows = list(_summary_rows(report))
    write_csv(summary, list(rows[0]), (list(row.values()) for row in rows))
    write_csv(frames, _FRAME_HEADER, _frame_rows(variants))
    sections: list[Section] = [
        f"{report['seconds']:g} s of capped play for each line, in {report['rounds']} interleaved rounds, "
        f"from seed {report['seed']}. View: {report['view']}.",
        *report["notes"],
        *tables(report),
        *(plot for variant in variants for plot in plots(variant, report["frame_rate"])),
        *provenance_sections(report),
    ]
    write_html(page, f"Frame benchmark: {report['scene']}", sections)


def _frame_table(title: str, compared: list[tuple[str, Any]], digits: int, note: str) -> Table:
    rows: list[list[object]] = []
    for name, pair in compared:
        for label, side in (name, pair["brains"]), ("  baseline", pair["baseline"]):
            fps = Interval(side["fps"], *side["fps_interval"]).text(digits)
            low = f"{side['fps_1_percent_low']:,.1f}"
            rows.append([label, fps, low, *_percentiles(side["frame_ms"]), side["late_frames"]])
        fps, p99 = (Interval(**pair["difference"][key]).text(2) for key in ("fps_percent", "p99_ms"))
        rows.append(["  difference", f"{fps} %", "", "", p99, "", ""])
    return Table(title, ["", "fps", "1% low", "p50 ms", "p99 ms", "max ms", "late"], rows, note)


def _network_tables(variants: Sequence[dict[str, Any]]) -> list[Table]:
    costs = [
        [one["name"], *(_cost(one["brains"]["cost_ms"][part]) for part in NETWORK_PARTS)] for one in variants
    ]
    parts = (
        "Server is its tick with rewinds and fallbacks. Client is packets, prediction and corrections, and think its "
        "inline brain. Draw is per frame. All run in one process, so a frame also waits for the server and the other "
        "clients."
    )
    keys = (*NETWORK_COUNTS, "rtt_ms", "visible_error")
    links = [[one["name"], *(one["network"][key] for key in keys)] for one in variants]
    header = ["brains", *NETWORK_COUNTS, "round trip, ms", "visible error"]
    return [
        Table("Cost of a networked tick in ms: mean / p99", ["brains", *NETWORK_PARTS], costs, parts),
        Table("The link", header, links, "Rewound and substituted count the inputs of all players."),
    ]


def _percentiles(ms: dict[str, float]) -> list[str]:
    return [f"{ms[name]:,.2f}" for name in ("p50", "p99", "max")]


def _cost(ms: dict[str, float]) -> str:
    return f"{ms['mean']:.3f}/{ms['p99']:.2f}"


def _summary_rows(report: dict[str, Any]) -> Iterator[dict[str, object]]:
    for variant in report["variants"]:
        for mode, pair in ("capped", variant), ("uncapped", variant["uncapped"]):
            for name in Pair._fields:
                side = pair[name]
                yield {
                    "variant": variant["name"],
                    "mode": mode,
                    "side": name,
                    "fps": side["fps"],
                    "fps_low": side["fps_interval"][0],
                    "fps_high": side["fps_interval"][1],
                    "fps_1_percent_low": side["fps_1_percent_low"],
                    **{f"{key}_ms": side["frame_ms"][key] for key in ("p50", "p99", "max")},
                    "frames": side["frames"],
                    "late_frames": side["late_frames"],
                    **{
                        f"{part}_ms": side["cost_ms"].get(part, {}).get("mean")
                        for part in (*PARTS, *NETWORK_PARTS)
                    },
                }


def _frame_rows(variants: Sequence[Variant]) -> Iterator[list[object]]:
    for variant in variants:
        for mode, pairs in ("capped", variant.capped), ("uncapped", variant.uncapped):
            for number, pair in enumerate(pairs, 1):
                for side, trial in zip(Pair._fields, pair, strict=True):
                    for tick, seconds, draw, sensed, acted in trial.frames:
                        ms = round(seconds * 1000, 4), round(draw * 1000, 4)
                        yield [variant.name, mode, side, number, tick, *ms, int(sensed), int(acted)]
