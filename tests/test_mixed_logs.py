"""Logs with a part that cannot be decoded, and ordinary logs that only look a little like them."""

import bz2
import gzip
import io
import lzma
import random
import re
import zipfile
import zlib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, read_bytes, zap

import diaggen

TEXT = "".join(zap("a", n + 0.5, (n, 0, 0)) for n in range(3))
LOG = TEXT.encode()
LINE = len(LOG) // 3
BINARY = (ROOT / "tests/data/version2.diag").read_bytes()
NOISY = "".join(zap("a", random.Random(n).random(), (n, 0, 0)) for n in range(400)).encode()
PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress}


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("log", data)
    return archive.getvalue()


def read(work, data):
    """How many records it gives, and what it says of the rest."""
    with pytest.warns(UserWarning) as warned:
        records = diaggen.read_trace(work.write("t", data))
    return len(records), [str(each.message) for each in warned]


# What each is called, and how far into it the report points.
PARTS = {
    "utf-16": (TEXT.encode("utf-16"), "records in UTF-16", 2),
    "utf-16-le": (TEXT.encode("utf-16-le"), "records in UTF-16", 0),
    "utf-16-be": (TEXT.encode("utf-16-be"), "records in UTF-16", 1),
    "utf-32": (TEXT.encode("utf-32"), "records in UTF-32", 4),
    "binary": (BINARY, "a binary trace", 0),
    "lzma": (lzma.compress(LOG, lzma.FORMAT_ALONE), "data packed by lzma", 0),
    "zip": (zipped(LOG), "a zip archive", 0),
    **{name: (pack(LOG), f"data packed by {name}", 0) for name, pack in PACKERS.items()},
}


@pytest.mark.parametrize("name", PARTS)
@pytest.mark.parametrize("after", [b"", b"\n" + LOG], ids=["last", "between"])
def test_a_part_in_another_form_is_located(work, name, after):
    part, what, distance = PARTS[name]
    count, (loss,) = read(work, LOG + part + after)
    assert count == (6 if after else 3)
    assert loss.startswith(f"t:4: a part with {what}, at byte {len(LOG) + distance}, was not read")


@pytest.mark.parametrize(
    ("own", "part", "what"),
    [
        ("utf-16", LOG, "ASCII or UTF-8"),
        ("utf-16", LOG + b"\n", "ASCII or UTF-8"),
        ("utf-16", TEXT.encode("utf-16-be"), "UTF-16"),
        ("utf-16", b"!" + TEXT.encode("utf-16-le"), "UTF-16"),
        ("utf-16", TEXT.encode("utf-32"), "UTF-32"),
        ("utf-16", gzip.compress(LOG), "gzip"),
        ("utf-32", LOG, "ASCII or UTF-8"),
    ],
    ids=range(7),
)
def test_a_part_after_wide_text_is_located(work, own, part, what):
    count, (loss,) = read(work, TEXT.encode(own) + part)
    assert count == 3
    assert re.match(f"t:4: a part with .*{what}, at byte", loss)


def test_each_part_is_reported_once(work):
    wide = TEXT.encode("utf-16") + b"\n"
    count, losses = read(work, LOG + wide + LOG + wide)
    assert (count, [loss.split()[0] for loss in losses]) == (6, ["t:4:", "t:11:"])


@given(st.lists(st.integers(4, 1000)))
def test_blocks_may_end_within_the_sign_of_a_part(cuts):
    data = LOG + TEXT.encode("utf-32-le")[:16] + b"\n" + LOG + gzip.compress(LOG, mtime=0)
    blocks = [data[a:b] for a, b in pairwise([0, *sorted(cuts), None])]
    losses = read_bytes(*blocks, name="t").catalogue.losses
    assert losses == read_bytes(data, name="t").catalogue.losses
    assert [loss.split()[0] for loss in losses] == ["t:4:", "t:8:"]


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("rest", [LOG, BINARY, b"BZh" + LOG], ids=["text", "binary", "damaged"])
def test_what_follows_compressed_data_is_located(work, name, rest):
    packed = PACKERS[name](LOG)
    count, (loss,) = read(work, packed + rest)
    assert count == 3
    assert loss.startswith(f"t: its compressed data ends at byte {len(packed)}, and what follows")


@pytest.mark.parametrize("name", PACKERS)
def test_compressed_streams_are_read_whole_and_a_hole_between_them_is_located(work, name):
    packed = PACKERS[name](LOG)
    long = PACKERS[name](LOG + b"other output\n" * 300_000)  # of several blocks
    assert len(diaggen.read_trace(work.write("whole", long + packed + bytes(4)))) == 6
    count, (loss,) = read(work, packed + bytes(512) + packed)
    assert count == 6
    assert loss.startswith(f"t: a hole of 512 bytes at byte {len(packed)} ")


@pytest.mark.parametrize("rest", [LOG, gzip.compress(LOG), bytes(64)], ids=range(3))
def test_what_follows_a_binary_trace_is_located(work, rest):
    count, (loss,) = read(work, BINARY + rest)
    assert count == 9
    assert loss.startswith(f"t: its binary trace ends at byte {len(BINARY):,}, and what follows")


def test_records_after_a_trace_that_did_not_end_are_located(work):
    with pytest.raises(ZeroDivisionError), diaggen.TraceWriter("cut") as writer:
        writer.log("a", 1.0)
        writer.log("b", 1 / 0)
    cut = (work / "cut").read_bytes()
    _, (ending, part) = read(work, cut + LOG)
    assert "has not ended" in ending
    assert part.startswith(f"t: a part with records in ASCII or UTF-8, at byte {len(cut)},")


@pytest.mark.parametrize(
    ("data", "line", "length"),
    [
        (bytes(LINE) + LOG, 1, LINE),
        (LOG + bytes(LINE) + LOG, 4, LINE),
        (LOG + bytes(4096), 4, 4096),
        (LOG[: LINE - 6] + bytes(LINE) + LOG[2 * LINE - 6 :], 1, LINE),  # from site to site
        (LOG + b"step 1 do" + bytes(512) + b"ne\n" + LOG, 4, 512),
        (LOG + b"step 1" + bytes(4096) + b"\n" + LOG, 4, 4096),
        (TEXT.encode("utf-16") + bytes(200) + TEXT.encode("utf-16-le"), 4, 100),
    ],
    ids=range(7),
)
def test_a_hole_is_located(work, data, line, length):
    _, (loss,) = read(work, data)
    assert loss == f"t:{line}: a hole of {length:,} NUL bytes may have replaced records"


def test_binary_data_with_no_header_is_located(work):
    count, (loss,) = read(work, LOG + zlib.compress(NOISY) + b"\n" + LOG)
    assert (count, loss) == (6, "t:4: binary data that may hold records was not read")


def test_wide_text_that_ends_within_a_character_is_cut_short(work):
    assert read(work, TEXT.encode("utf-16") + b"Z") == (3, ["t is cut short, within a character"])


@pytest.mark.parametrize(
    "output",
    [
        "Température: 20 °C ÿþ\n".encode("latin-1") * 500,
        "шаг завершён\n".encode("cp1251") + "完了\n".encode("shift_jis"),
        b"\0\x01\xff\xfe\x1f\x8b ]\0\0 BZh \x89PNG\n",
        b"\x01\x02\xe9\n" * 500,
        bytes(range(256)) + b"\n",
        b"name=rain" + bytes(60) + b" unit=mm\n",
        b" file: out.nc" + bytes(1018) + b"\n",
        "done, with no record\r\n".encode("utf-16") + b"\n",
    ],
    ids=range(8),
)
def test_a_programs_own_odd_bytes_are_no_loss(output):
    trace = read_bytes(LOG + output + LOG + output, name="t")
    assert (len(trace), trace.catalogue.losses) == (6, [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_wide_text_of_one_kind_is_whole(encoding):
    text = "\ufeff" + TEXT + "計算が完了しました \U0001f600\n"
    trace = read_bytes((text + text).encode(encoding), name="t")
    assert (len(trace), trace.catalogue.losses) == (6, [])


def test_diff_does_not_agree_and_show_warns(work):
    work.write("reference", LOG)
    work.write("t", LOG + zap("b", 1.0).encode("utf-16"))
    assert "warning: t:4: a part with" in work.cli("diff", "reference", "t", status=1).stderr
    shown = work.cli("show", "t")
    assert (shown.stdout, "warning: t:4: a part with" in shown.stderr) == (TEXT, True)


@pytest.mark.parametrize(
    ("data", "is_lost"),
    [
        (TEXT.encode("utf-16-le"), True),
        (b"starting\n" + BINARY, True),
        (b"\x7fELF\0\0" + BINARY[:8] + bytes(5000), False),  # the program that recorded
        (zipped(b"results"), False),
    ],
    ids=["wide", "log", "program", "archive"],
)
def test_a_file_in_a_folder_is_a_loss_if_it_has_records_that_were_not_read(work, data, is_lost):
    work.write("run/log", LOG)
    work.write("run/other", data)
    done = work.cli("diff", "run", "run", status=int(is_lost))
    assert re.search("run/other.* was not read", done.stderr)
