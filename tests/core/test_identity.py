from hypothesis import given
from hypothesis import strategies as st

from loopengine.core.identity import TrackedLists, follow, moves

THINGS = [object() for _ in range(6)]
LISTS = st.lists(st.sampled_from(THINGS), unique=True)


@given(LISTS, LISTS)
def test_an_index_never_leads_to_another_object_that_was_there_before(before, now):
    moved = moves(before, now)
    for index, thing in enumerate(before):
        place = moved.get(index, index)
        if thing in now:
            assert now[place] is thing
        else:
            assert place is None or now[place] not in before


def test_copies_and_plain_values_keep_their_places():
    assert moves(THINGS, [object() for _ in THINGS]) == moves([1, 2], [2, 1]) == {}


def test_one_object_in_many_places_has_not_moved_when_it_is_replaced_in_one():
    same, new = THINGS[:2]
    assert moves([same] * 3, [new, same, same]) == {}


def test_a_copy_is_not_taken_for_its_neighbour_once_a_gap_has_closed():
    a, b, c, copy_of_b, copy_of_c = THINGS[:5]
    assert moves([a, b, c], [copy_of_b, c]) == {0: None, 1: None, 2: 1}
    assert moves([a, b, c], [copy_of_b, copy_of_c]) == {0: None, 1: None, 2: None}


@given(st.lists(st.tuples(st.booleans(), LISTS, LISTS), max_size=4))
def test_a_path_follows_its_object_through_lists_within_lists(changes):
    state = {"teams": [{"units": THINGS[:3]}, {"units": THINGS[3:]}]}
    teams = list(state["teams"])
    roll = TrackedLists(state, [["teams", "*", "units", "*", "hp"]]).track(state)
    moved, left = {}, set(THINGS)
    for flips, *orders in changes:
        state["teams"] = state["teams"][:: -1 if flips else 1]
        for team, order in zip(teams, orders, strict=True):
            team["units"] = [thing for thing in order if thing in team["units"]]
        moved, left = roll.update(state), {thing for team in teams for thing in team["units"]}
    for index, thing in enumerate(THINGS):
        path = follow(("teams", str(index // 3), "units", str(index % 3)), moved)
        found = path and state["teams"][int(path[1])]["units"][int(path[3])]
        assert found is (thing if thing in left else None)
