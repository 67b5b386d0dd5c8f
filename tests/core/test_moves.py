from hypothesis import given
from hypothesis import strategies as st

from loopengine.core.moves import moves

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
