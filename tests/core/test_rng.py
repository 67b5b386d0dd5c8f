import itertools
from collections import Counter
from pathlib import Path

import pytest

from loopengine import Rng
from loopengine.plugin import derive_seed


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


def test_randint_has_both_ends_and_randrange_only_the_first():
    rng = Rng(2)
    assert {rng.randint(-1, 2) for _ in range(200)} == {-1, 0, 1, 2}
    assert {rng.randrange(3) for _ in range(200)} == {0, 1, 2}
    assert {rng.randrange(9, 0, -3) for _ in range(200)} == {9, 6, 3}


def test_samples_are_even_and_never_repeat():
    rng = Rng(3)
    seen = Counter(tuple(rng.sample("abcd", 3)) for _ in range(12_000))
    assert seen.keys() == set(itertools.permutations("abcd", 3))
    assert all(420 < count < 580 for count in seen.values())
    assert len(set(rng.sample(range(10**15), 5))) == 5


def test_choices_follow_their_weights():
    seen = Counter(Rng(4).choices("abcd", [0, 3, 1, 0], k=4000))
    assert seen.keys() == {"b", "c"} and 2900 < seen["b"] < 3100
    assert set(Rng(4).choices("ab", k=50)) == {"a", "b"}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda rng: rng.randint(3, 2), "nothing to choose"),
        (lambda rng: rng.sample("ab", 3), "3 of 2"),
        (lambda rng: rng.choices("ab", [1]), "needs a weight"),
        (lambda rng: rng.choices("ab", [0, 0]), "needs a weight"),
    ],
)
def test_an_impossible_draw_says_why(draw, message):
    with pytest.raises((IndexError, ValueError), match=message):
        draw(Rng(0))


def test_the_manual_lists_every_method():
    page = (Path(__file__).parents[2] / "docs" / "your-own-game.md").read_text(encoding="utf-8")
    assert [name for name in dir(Rng) if name[0] != "_" and f"`{name}(" not in page] == ["state"]
