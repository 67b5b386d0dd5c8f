"""What authors of plugins need beyond the names of `loopengine`. docs/plugins.md describes each name."""

from typing import TYPE_CHECKING

from .core.exports import lazy_exports

if TYPE_CHECKING:
    from .cli.evaluate import SchedulerOption as SchedulerOption
    from .cli.evaluate import WorkersOption as WorkersOption
    from .cli.options import BrainOption as BrainOption
    from .cli.options import ForceOption as ForceOption
    from .cli.options import JsonOption as JsonOption
    from .cli.options import SceneArgument as SceneArgument
    from .cli.options import SeedOption as SeedOption
    from .cli.options import SetOption as SetOption
    from .cli.options import print_json as print_json
    from .cli.options import report_on as report_on
    from .cli.options import scene_from as scene_from
    from .cli.options import stdout_kept_for_json as stdout_kept_for_json
    from .core.actuators import ValidatedDecision as ValidatedDecision
    from .core.errors import explain as explain
    from .core.errors import suggest as suggest
    from .core.extras import needs_extra as needs_extra
    from .core.fields import StateField as StateField
    from .core.frozen import FrozenDict as FrozenDict
    from .core.frozen import jsonable as jsonable
    from .core.keys import AXES as AXES
    from .core.keys import BUTTONS as BUTTONS
    from .core.numeric import Layout as Layout
    from .core.numeric import flatten_all as flatten_all
    from .core.numeric import layout_of as layout_of
    from .core.numeric import leaves as leaves
    from .core.numeric import options as options
    from .core.outputs import output_file as output_file
    from .core.outputs import output_folder as output_folder
    from .core.outputs import writing as writing
    from .core.paths import StatePath as StatePath
    from .core.paths import part_for as part_for
    from .core.paths import split_path as split_path
    from .core.percept import Batch as Batch
    from .core.percept import BatchDecision as BatchDecision
    from .core.plans import arguments_of as arguments_of
    from .core.reasons import Evidence as Evidence
    from .core.reasons import Inquiry as Inquiry
    from .core.reasons import Reason as Reason
    from .core.reasons import SourceFile as SourceFile
    from .core.rng import derive_seed as derive_seed
    from .core.schema import Schema as Schema
    from .core.schema import fields_of as fields_of
    from .core.schema import schema_of as schema_of
    from .core.sensors import Sensors as Sensors
    from .core.sensors import SensorSpec as SensorSpec
    from .core.writes import ElementWrites as ElementWrites
    from .core.writes import writes_by_path as writes_by_path
    from .loop.slot import Slot as Slot
    from .loop.source import LogSource as LogSource
    from .loop.source import Question as Question
    from .loop.source import Reply as Reply
    from .loop.source import Source as Source
    from .loop.worker import Call as Call
    from .loop.worker import ProcessWorker as ProcessWorker
    from .loop.worker import Service as Service
    from .loop.worker import WorkerError as WorkerError
    from .loop.worker.process_tree import ProcessTree as ProcessTree
    from .measure.intervals import mean_interval as mean_interval
    from .measure.jobs import Job as Job
    from .measure.jobs import open_runner as open_runner
    from .recording.format import MAGIC as MAGIC
    from .recording.replay import Replay as Replay
    from .recording.replay import open_replay as open_replay
    from .scene.building import context_for as context_for
    from .view.report import Plot as Plot
    from .view.report import Table as Table
    from .view.report import new_figure as new_figure
    from .view.report import plain as plain
    from .view.report import print_table as print_table
    from .view.report import write_csv as write_csv
    from .view.report import write_html as write_html
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        globals(),
        {
            "cli.evaluate": "SchedulerOption WorkersOption",
            "cli.options": "BrainOption ForceOption JsonOption SceneArgument SeedOption SetOption print_json"
            " report_on scene_from stdout_kept_for_json",
            "core.actuators": "ValidatedDecision",
            "core.errors": "explain suggest",
            "core.extras": "needs_extra",
            "core.fields": "StateField",
            "core.frozen": "FrozenDict jsonable",
            "core.keys": "AXES BUTTONS",
            "core.numeric": "Layout flatten_all layout_of leaves options",
            "core.outputs": "output_file output_folder writing",
            "core.paths": "StatePath part_for split_path",
            "core.percept": "Batch BatchDecision",
            "core.plans": "arguments_of",
            "core.reasons": "Evidence Inquiry Reason SourceFile",
            "core.rng": "derive_seed",
            "core.schema": "Schema fields_of schema_of",
            "core.sensors": "SensorSpec Sensors",
            "core.writes": "ElementWrites writes_by_path",
            "loop.slot": "Slot",
            "loop.source": "LogSource Question Reply Source",
            "loop.worker": "Call ProcessWorker Service WorkerError",
            "loop.worker.process_tree": "ProcessTree",
            "measure.intervals": "mean_interval",
            "measure.jobs": "Job open_runner",
            "view.report": "Plot Table new_figure plain print_table write_csv write_html",
            "recording.format": "MAGIC",
            "recording.replay": "Replay open_replay",
            "scene.building": "context_for",
        },
    )
