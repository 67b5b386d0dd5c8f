import itertools
import statistics

import pytest

from loopengine.net.client.link import Link
from loopengine.net.settings import LinkSettings, NetSettings


def cross(count=10_000, **settings):
    """The number and the delay in ms of each packet that arrives, of one sent every 20 ms."""
    link, arrived = Link(LinkSettings(**settings), seed=3), []
    link.epoch = 0
    for number in range(count + 100):
        if number < count:
            link.put(b"%d" % number, number / 50)
        while link.due <= number / 50:
            packet, at = link.take()
            arrived.append((int(packet), at * 1000 - int(packet) * 20))
    return arrived


def test_delay_varies_by_the_jitter_either_way():
    delays = [delay for _, delay in cross(delay_ms=75, jitter_ms=30)]
    assert (min(delays), statistics.mean(delays), max(delays)) == pytest.approx((45, 75, 105), abs=1)


@pytest.mark.parametrize(("loss", "burst", "run"), [(0.2, 1, 1.25), (0.2, 5, 5), (0.9, 2, 9)])
def test_bursts_keep_the_share_of_losses(loss, burst, run):
    numbers = [number for number, _ in cross(loss=loss, burst=burst)]
    gaps = [after - before - 1 for before, after in itertools.pairwise(numbers) if after - before > 1]
    assert 1 - len(numbers) / 10_000 == pytest.approx(loss, abs=0.02)
    assert statistics.mean(gaps) == pytest.approx(run, rel=0.1)


def test_packets_are_doubled_and_overtaken():
    assert len(cross(duplicate=0.1)) == pytest.approx(11_000, abs=100)
    numbers = [number for number, _ in cross(reorder=0.1)]
    assert sorted(numbers) == list(range(10_000)) != numbers


def test_outages_come_when_scripted():
    arrived = {number for number, _ in cross(100, outages=[{"at_ms": 190, "for_ms": 100, "every_ms": 1000}])}
    assert set(range(100)) - arrived == {*range(10, 15), *range(60, 65)}


def test_a_direction_and_a_client_override_only_the_keys_that_they_set():
    net = NetSettings(
        link={"delay_ms": 40, "loss": 0.1}, up={"loss": 0.3}, clients={"left": {"down": {"loss": 0}}}
    )
    links = [net.link_of(slot, direction) for slot in ("left", "right") for direction in ("up", "down")]
    assert [(link.delay_ms, link.loss) for link in links] == [(40, 0.3), (40, 0), (40, 0.3), (40, 0.1)]
