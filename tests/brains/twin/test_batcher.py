import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from loopengine.brains.twin.card import STACK
from loopengine.brains.twin.logs.folder import read_logs
from loopengine.brains.twin.playing.batcher import HiddenStateCache, InferenceBatcher, InferenceRequest
from loopengine.brains.twin.playing.models import open_models

ASKED = st.tuples(st.integers(0, 1), st.integers(STACK, 120), st.integers(0, 12), st.integers(0, 40))


@settings(max_examples=30)
@given(st.lists(st.lists(ASKED, min_size=4, max_size=4), min_size=2, max_size=4))
def test_what_is_recalled_and_batched_gives_the_answer_of_plain_calls(logs, layout, rounds):
    models, rows = open_models(None), next(read_logs(logs, layout)).rows
    moments = rows[: 60 * STACK].reshape(60, STACK, -1)
    batcher, caches = InferenceBatcher(models), [HiddenStateCache(player % 2) for player in range(4)]

    def plainly(seat, first, count, oldest, habits):
        seen, seat = rows[first:][:count], np.array([seat])
        stacks = seen[: count - count % STACK].reshape(1, -1, STACK, rows.shape[1])
        blank = np.zeros((1, models.behaviour.widths["memory"]), np.float32)
        (memory,) = models.behaviour.run({"stacks": stacks, "seat": seat, "memory": blank})
        present = np.float32([[oldest <= place < oldest + habits for place in range(60)]])
        (habits,) = models.habits.run({"stacks": moments[None], "seat": seat, "present": present})
        feeds = {"stack": seen[None, -STACK:], "seat": seat, "memory": memory, "habits": habits}
        return models.intent.run(feeds | {"choice": np.array([1])})[0].ravel()

    for asked in rounds:
        for cache, (first, count, oldest, habits) in zip(caches, asked, strict=True):
            seen = bytearray(rows[first:][:count].tobytes())
            stacks = tuple(moment.tobytes() for moment in moments[oldest:][:habits])
            batcher.waiting[cache] = InferenceRequest(cache, seen, len(seen), stacks, 1, None)
        requests = list(batcher.waiting.values())
        batcher.answer(requests[0])
        for request, parts in zip(requests, asked, strict=True):
            assert np.allclose(request.answer, plainly(request.cache.seat, *parts), atol=1e-3)
