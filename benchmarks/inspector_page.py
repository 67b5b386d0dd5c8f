"""The inspector

Ten minutes of Pong (30,000 ticks) between two `bot`s, each asked on every tick, are recorded and written as one page.
The time to open is from the start of navigation in a running headless Chromium until the first tick's picture, lanes
and details are shown: the median of three. A jump is from the End key until the last tick is shown.
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from figures import Figure, main

import loopengine

TICKS = 30_000


def in_chromium(page_file: Path) -> list[Figure]:
    from playwright.sync_api import sync_playwright

    opening, jumping = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for _ in range(3):
            page = browser.new_page()
            began = time.perf_counter()
            page.goto(page_file.as_uri())
            page.wait_for_selector('body[data-tick="0"]')
            opened = time.perf_counter()
            page.keyboard.press("End")
            page.wait_for_selector(f'body[data-tick="{TICKS}"]')
            opening.append(opened - began)
            jumping.append(time.perf_counter() - opened)
            page.close()
    seconds = statistics.median(opening)
    return [
        Figure("Opening it", f"{seconds:.2f} s", "", "under 2 s", seconds < 2),
        Figure("Jumping to its end", f"{statistics.median(jumping) * 1000:.0f} ms"),
    ]


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        recording, page = Path(folder, "pong.rec"), Path(folder, "pong.html")
        loopengine.run(
            "pong", view="none", fast=True, ticks=TICKS, set={"game.points": 10**6}, record=recording
        )
        began = time.process_time()
        loopengine.inspect_recording(recording).save(page)
        writing, size = time.process_time() - began, page.stat().st_size / 1e6
        return [
            Figure("The page for ten minutes of Pong", f"{size:.2f} MB", "", "under 5 MB", size < 5),
            Figure("Its recording", f"{recording.stat().st_size / 1e6:.3f} MB"),
            Figure("Writing the page", f"{writing:.1f} s of CPU time"),
            *in_chromium(page),
        ]


if __name__ == "__main__":
    main(measure)
