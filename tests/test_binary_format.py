"""The reader of binary traces, on a stored version-1 file and on damaged copies of it."""

import gzip
import math
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, read_bytes, zap

import diaggen

STORED = (ROOT / "tests/data/version1.diag").read_bytes()
LINES = "".join(zap("qr", n / 4, (n, -2, 7), "f32", "k.cu.j2:7") for n in range(3)) + "".join(
    zap(label, value, (9, -2, 7), kind, "k.cu.j2:11")
    for label, value, kind in [
        ("(_Float16)1.5f", 1.5, "f16"),
        ("-0.1", -0.1, "f64"),
        ("NAN", math.nan, "f32"),
        ("(signedchar)-3", -3, "i8"),
        ("~0ull", 2**64 - 1, "u64"),
        ("n>0", 1, "bool"),
    ]
)


def chunk(kind, payload, size=None):
    """As docs/trace-format.md describes it."""
    checksum = sum(word for (word,) in struct.iter_unpack("<Q", payload)) % 2**64
    head = struct.pack("<4sI", kind, len(payload) if size is None else size)
    closing = (2**64 - 1 - checksum - int.from_bytes(head, "little")) % 2**64
    return head + struct.pack("<QQ", checksum, closing) + payload


def test_version_1_opens_whole(work):
    done = work.cli("show", work.write("t.diag", STORED))
    assert (done.stdout, done.stderr) == (LINES, "")
    assert diaggen.compare("t.diag", work.write("t.txt", LINES), ulp=0)["equal"]


def test_a_folder_of_ranks(work):
    work.write("run/0.diag", STORED)
    work.write("run/1.diag.gz", gzip.compress(STORED))
    assert diaggen.compare("run", work.write("t.txt", LINES * 2))["compared"] == 18


def test_a_file_cut_anywhere_gives_what_is_whole():
    whole = read_bytes(STORED)
    counts = set()
    for size in range(len(STORED)):
        trace = read_bytes(STORED[:size])
        assert "cut short" in trace.catalogue.losses[0]
        assert trace.bits.tolist() == whole.bits[: len(trace)].tolist()
        counts.add(len(trace))
    assert counts == set(range(10))


def test_every_flipped_bit_is_noticed():
    for bit in range(64, 8 * len(STORED)):
        damaged = bytearray(STORED)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(diaggen.DiaggenError):
            read_bytes(bytes(damaged))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (STORED[:8] + b"\4" + STORED[9:], "upgrade diaggen"),
        (b"\x88" + STORED[1:], "corrupt"),
        (STORED + STORED, "corrupt"),
        (STORED[:16] + chunk(b"RECS", b"", size=2**32 - 8), "corrupt at byte 16"),
    ],
    ids=range(4),
)
def test_errors_are_status_2(work, data, message):
    assert message in work.cli("diff", work.write("t.diag", data), "t.diag", status=2).stderr


WORDS = st.sampled_from([0, 1, 3, 16, 31, 2**20 - 1, 2**32 - 1, 0x20616161])
CHUNKS = st.builds(
    lambda kind, words: chunk(
        kind, struct.pack(f"<{len(words) // 2 * 2}I", *words[len(words) % 2 :])
    ),
    st.sampled_from([b"SITE", b"RECS", b"LOST", b"FALT", b"END ", b"\xff\0ab"]),
    st.lists(WORDS, max_size=12),
)


@given(st.lists(CHUNKS | st.binary(max_size=30), max_size=6), st.booleans())
def test_fuzzed_chunks_give_a_trace_or_an_error_in_little_memory(chunks, after_sites):
    tracemalloc.start()
    try:
        trace = read_bytes(STORED[:-32] if after_sites else STORED[:16], *chunks)
        assert len(trace.values) == len(list(trace.records(np.arange(len(trace)))))
    except diaggen.DiaggenError as error:
        assert "corrupt" in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 200 << 20
