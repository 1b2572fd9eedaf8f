"""A stored version-2 trace, and damaged or extended copies of it."""

import random
import struct

import pytest
from support import ROOT, read_bytes

import diaggen

PATH = ROOT / "tests/data/version2.diag"
STORED = PATH.read_bytes()
EXTENT = slice(48, 56)


def word_sum(data):
    return sum(word for (word,) in struct.iter_unpack("<I", data))


def with_chunk(kind, payload):
    """As docs/trace-format.md describes it."""
    head = struct.pack("<4sIi", kind, len(payload), 0)
    checksum = (word_sum(payload) + len(payload)) % 2**32
    rest = struct.pack("<IQII", ~word_sum(head) % 2**32, 0, len(payload), checksum)
    data = bytearray(STORED + head + rest + payload)
    data[EXTENT] = struct.pack("<Q", len(data))
    return bytes(data)


def test_it_opens_whole():
    fields = ["label", "value", "type", "i", "j", "k", "step"]
    assert diaggen.read_trace(PATH)[fields].tolist() == [
        (*record, 1000 * n, -2, 7, n)
        for n in range(3)
        for record in [("qr", n / 4, "f32"), ("wide", -0.1 * (n + 1), "f64"), ("n", n, "i32")]
    ]


def test_a_cut_file_says_so_and_changes_no_value():
    whole = read_bytes(STORED).bits.tolist()
    for size in range(min(len(STORED), 1000)):
        trace = read_bytes(STORED[:size])
        assert "cut short" in trace.catalogue.losses[0]
        assert trace.bits.tolist() == whole[: len(trace)]


def test_a_flipped_bit_never_changes_a_record_silently():
    whole = read_bytes(STORED)
    for at in range(min(len(STORED), 1000)):
        data = bytearray(STORED)
        data[at] ^= 1 << at % 8
        try:
            trace = read_bytes(bytes(data))
        except diaggen.DiaggenError:
            continue
        assert trace.catalogue.losses or trace.bits.tolist() == whole.bits.tolist(), at


def test_only_a_lower_case_chunk_may_be_skipped():
    assert len(read_bytes(with_chunk(b"note", bytes(8)))) == 9
    with pytest.raises(diaggen.DiaggenError, match="upgrade"):
        read_bytes(with_chunk(b"NOTE", bytes(8)))


def test_a_warp_chunk_made_from_the_docs():
    patterns = struct.pack("<64I", *[0] * 32, *range(32))
    entry = struct.pack("<II3i3H2B", 1, 0b101, 10, 20, 30, 1, 0, 0, 2, 0)
    payload = struct.pack("<II", 1, 2) + entry + patterns + struct.pack("<3f", 1.5, 2.5, 0)
    trace = read_bytes(with_chunk(b"WARP", payload))
    assert len(trace) == 11
    assert trace.bits[:2].view("<f8").tolist() == [1.5, 2.5]


@pytest.mark.parametrize("kind", [b"HOST", b"WARP", b"SITE"])
def test_nonsense_with_a_right_checksum_is_read_or_refused(kind):
    generator, refusals = random.Random(1), 0
    for _ in range(500):
        count = 2 * generator.randrange(60)
        words = [generator.getrandbits(generator.choice([1, 2, 8, 32])) for _ in range(count)]
        try:
            trace = read_bytes(with_chunk(kind, struct.pack(f"<{count}I", *words)))
            assert len(trace) >= 9
        except diaggen.DiaggenError:
            refusals += 1
    assert refusals


def test_a_stored_trace_from_a_gpu_opens_whole():
    trace = diaggen.read_trace(PATH.with_stem("version2_warps"))
    quarters = [("quarter", n / 4, "f32", n % 8, n // 8, 0, 2) for n in range(40)]
    wide = [("wide", -0.5 * n, "f64", n * n, 0, n, 2) for n in range(0, 40, 3)]
    fields = ["label", "value", "type", "i", "j", "k", "step"]
    assert sorted(trace[fields].tolist()) == sorted(quarters + wide)
