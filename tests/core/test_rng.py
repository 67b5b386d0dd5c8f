from collections import Counter

from loopengine import Rng, derive_seed


def test_it_gives_splitmix64s_published_sequence():
    rng = Rng(0)
    assert [rng.bits(), rng.bits()] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_shuffles_are_even():
    rng, seen = Rng(1), Counter()
    for _ in range(6000):
        items = [1, 2, 3]
        rng.shuffle(items)
        seen[tuple(items)] += 1
    assert len(seen) == 6
    assert all(900 < count < 1100 for count in seen.values())


def test_slots_get_their_own_seeds():
    assert len({derive_seed(seed, name) for seed in range(50) for name in ("left", "right")}) == 100
