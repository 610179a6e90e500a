import struct

import numpy as np
import pytest

from biomux.media.images import decode_image
from biomux.media.records import read_record
from biomux.sdk import InvalidRequest, Unusable
from biomux_plugins.fingerprint import FingerprintExtractor
from biomux_plugins.fingerprint.records import decode_record, encode_record
from tests.shared import captures

extractor = FingerprintExtractor(None)
HEADER_BYTES = {"iso-19794-2": 24, "ansi-378": 26}
FORMATS = pytest.mark.parametrize("record_format", extractor.record_formats)


def sample(name):
    return captures(f"formats/fingerprint/{name}").read_bytes()


def score(probe, reference):
    return extractor.curves["record"].score(extractor.compare(probe, [reference]))[0]


def minutiae(record, record_format):
    start = HEADER_BYTES[record_format] + 4
    return sorted(struct.iter_unpack(">HHBB", record[start : start + 6 * record[start - 1]]))


def made_up(record_format):
    return extractor.write_record(extractor.extract(extractor.synthesize(0, 0)), record_format)


def test_other_vendors_records_match_their_own_finger():
    iso, ansi, probe, matching, other = (
        extractor.read_record(sample(name))
        for name in (
            "fmr.iso2005",
            "fmr.ansi2004",
            "iso-probe.dat",
            "iso-matching.dat",
            "iso-nonmatching.dat",
        )
    )
    assert iso.condition == "record"
    assert min(score(iso, ansi), score(probe, matching)) > 6
    assert max(score(probe, other), score(iso, other)) < 3


@pytest.mark.parametrize(
    ("name", "record_format"), [("fmr.iso2005", "iso-19794-2"), ("fmr.ansi2004", "ansi-378")]
)
def test_a_record_is_written_as_it_was_read(name, record_format):
    written = extractor.write_record(extractor.read_record(sample(name)), record_format)
    assert minutiae(written, record_format) == minutiae(sample(name), record_format)
    size_and_resolution = slice(HEADER_BYTES[record_format] - 10, HEADER_BYTES[record_format] - 2)
    assert written[size_and_resolution] == sample(name)[size_and_resolution]


@FORMATS
@pytest.mark.parametrize("dpi", [500, None])
def test_a_record_matches_a_picture(record_format, dpi):
    first, second, stranger = (
        extractor.extract(decode_image(captures(f"fingerprint/crossmatch/{name}.png").read_bytes(), stated))
        for name, stated in (("012-3/1", 500), ("012-3/2", dpi), ("017-3/1", dpi))
    )
    record = extractor.read_record(extractor.write_record(first, record_format))
    assert min(score(record, second), score(second, record)) > 6
    assert score(record, stranger) < 3
    assert record.key @ first.key > 0.95


@FORMATS
@pytest.mark.parametrize(("position", "code"), [("", 0), ("right-thumb", 1), ("left-little", 10)])
def test_a_written_record_carries_its_position(record_format, position, code):
    record = encode_record(decode_record(sample("fmr.iso2005")), 0.5, record_format, position)
    assert record[HEADER_BYTES[record_format]] == code
    assert [view.position for view in read_record(record).views] == [position]


def test_a_written_ansi_record_has_a_valid_owner():
    assert made_up("ansi-378")[10:14] == bytes.fromhex("0103 0000")


def test_a_records_resolution_is_heeded():
    record = bytearray(made_up("iso-19794-2"))
    original = extractor.read_record(bytes(record))
    struct.pack_into(">H", record, 20, 394)
    rows = np.frombuffer(record, ">u2", 3 * record[27], 28).reshape(-1, 3)
    rows[:, 1] *= 2
    assert extractor.read_record(bytes(record)).key @ original.key > 0.95


def test_an_ansi_record_may_state_its_length_in_six_bytes():
    short = made_up("ansi-378")
    long = short[:8] + struct.pack(">HI", 0, len(short) + 4) + short[10:]
    assert extractor.read_record(long).features == extractor.read_record(short).features


def test_a_picture_is_not_a_record():
    assert extractor.read_record(b"\x89PNG\r\n") is None


def test_an_unknown_format_is_an_error():
    with pytest.raises(InvalidRequest, match="ansi-378"):
        made_up("xyt")


@FORMATS
def test_a_record_cut_short_or_of_a_later_edition_is_refused(record_format):
    record = made_up(record_format)
    for damaged in (*(record[:length] for length in range(4, len(record))), record[:4] + b"030" + record[7:]):
        with pytest.raises(Unusable):
            extractor.read_record(damaged)


@FORMATS
def test_a_mangled_record_is_refused_or_sound(record_format):
    record, random = made_up(record_format), np.random.default_rng(0)
    original, refused = extractor.read_record(record), 0
    for _ in range(300):
        mangled = np.frombuffer(record, np.uint8).copy()
        spots = random.integers(4, random.choice([32, len(record)]), random.integers(1, 4))
        mangled[spots] = random.choice([0, 1, 255, *random.integers(0, 256, 3)], len(spots))
        try:
            template = extractor.read_record(mangled.tobytes())
        except Unusable:
            refused += 1
            continue
        assert np.isfinite([score(template, original), score(original, template)]).all()
        assert score(template, template) > 6
        assert np.linalg.norm(template.key) == pytest.approx(1, abs=1e-4)
        assert extractor.write_record(template, record_format).startswith(b"FMR")
    assert 0 < refused < 300
