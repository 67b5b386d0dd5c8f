"""Bundles what PyInstaller's analysis cannot see: plugins, which are found by entry points, and their data."""

from importlib.metadata import distributions

from PyInstaller.utils.hooks import collect_data_files, copy_metadata  # type: ignore

datas = collect_data_files("loopengine")
hiddenimports = []
for distribution in distributions():
    if modules := [
        point.module for point in distribution.entry_points if point.group.startswith("loopengine.")
    ]:
        hiddenimports += modules
        datas += copy_metadata(distribution.name)

# Training and clusters would add gigabytes. A program that imports these itself still gets them.
excludedimports = ["torch", "stable_baselines3", "dask", "distributed"]
