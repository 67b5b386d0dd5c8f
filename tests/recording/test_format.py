import io
import zlib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopengine
from loopengine import InputError, LoopError
from loopengine.recording import format as form
from loopengine.recording.format import BlockKind, BlockWriter, Recording
from loopengine.recording.replay import open_replay

DATA = st.recursive(
    st.none() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(max_size=5) | st.binary(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "whole.rec"
    loopengine.run("pong", view="none", fast=True, ticks=450, record=path)
    return path


def opened(whole, data):
    (path := whole.with_name("changed.rec")).write_bytes(data)
    return open_replay(path)


@given(data=st.data(), zeros=st.sampled_from([0, 4096]))
def test_a_file_cut_anywhere_replays_its_whole_blocks(whole, data, zeros):
    content = whole.read_bytes()
    size = data.draw(st.integers(len(content) // 2, len(content) - 1))
    replay = opened(whole, content[:size] + bytes(zeros))
    replay.seek(replay.ticks)
    assert replay.cut_short or (zeros and replay.ticks == 450)
    assert replay.world.tick >= 40


@given(data=st.data(), bit=st.integers(0, 7))
def test_no_flipped_bit_goes_unnoticed(whole, data, bit):
    content = bytearray(whole.read_bytes())
    content[data.draw(st.integers(0, len(content) - 12))] ^= 1 << bit
    with pytest.raises(InputError, match=r"damaged|not a recording|version"):
        opened(whole, content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"game: pong\n", "is not a recording"),
        (form.MAGIC[:5], "cut short before its first tick"),
        (form.MAGIC + b"\x09", "version 9"),
    ],
)
def test_other_files_are_named_for_what_they_are(whole, content, message):
    with pytest.raises(InputError, match=message):
        opened(whole, content)


def test_two_files_joined_are_refused_with_the_way_out(whole):
    with pytest.raises(InputError, match=f"first {whole.stat().st_size} bytes replays 450 ticks"):
        opened(whole, whole.read_bytes() * 2)


def test_inflating_stops_at_the_limit(whole):
    bomb = zlib.compress(bytes(form.MAX_CHAPTER_BYTES + 1), 1, wbits=-15)
    with pytest.raises(InputError, match="limit"):
        opened(whole, form.MAGIC + b"\x01" + form._block(BlockKind.HEADER, 0, bomb))


@given(
    kind=st.sampled_from([BlockKind.MARK, BlockKind.LATE_KEYFRAME]),
    tick=st.sampled_from([0, 400, 440, 2**63]),
    junk=DATA | st.tuples(st.binary(max_size=8) | st.text(max_size=8), DATA, DATA),
)
def test_any_late_block_replays_or_is_refused(whole, kind, tick, junk):
    content = whole.read_bytes().removesuffix(form._END) + form.late_block(kind, tick, junk)
    try:
        (replay := opened(whole, content)).seek(450)
    except LoopError as error:
        assert "changed.rec" in str(error)
    else:
        assert replay.world.tick == 450


@settings(max_examples=120)
@given(rng=st.randoms(use_true_random=True), junk=DATA, seek=st.booleans())
def test_any_content_in_sound_blocks_replays_or_is_refused(whole, rng, junk, seek):
    recording = Recording(whole)
    blocks = [(BlockKind.HEADER, recording.header, 0)]
    for chapter in recording.chapters:
        blocks.append((BlockKind.KEYFRAME, recording.keyframe(chapter), 0))
        blocks += [(BlockKind.SPAN, span, len(span.places)) for span in recording.spans(chapter)]
    contents = holder = msgspec.msgpack.decode(msgspec.msgpack.encode([content for _, content, _ in blocks]))
    key = rng.choice([0, 2, -3, -2])
    while rng.random() < 0.9 and isinstance(holder[key], list | dict) and holder[key]:
        holder = holder[key]
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = rng.choice([key for key in keys if holder[key]] or keys)
    holder[key] = junk
    writer = BlockWriter(file := io.BytesIO())
    for (kind, _, ticks), content in zip(blocks, contents, strict=True):
        writer.write(kind, content, ticks)
    try:
        replay = opened(whole, file.getvalue())
        replay.seek(450 if seek else 45)
    except LoopError as error:
        assert "changed.rec" in str(error)
    else:
        assert replay.world.tick == (450 if seek else 45)
