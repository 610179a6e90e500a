import struct

import numpy as np
import pytest

from biomux.media.images import decode_image
from biomux.media.records import is_record, read_record
from biomux.sdk import Image, Unusable
from biomux_plugins.fingerprint import FingerprintExtractor
from tests.shared import captures

extractor = FingerprintExtractor(None)
PIXELS = np.arange(12, dtype=np.uint8).reshape(3, 4)
PNG, JP2, WSQ = b"\x89PNG\x1d\x1c", b"\0\0\0\x0cjP  \r\n", b"\xff\xa0\xff\xa8"
DIGITS = ("thumb", "index", "middle", "ring", "little")


def sample(name):
    return captures(f"formats/{name}").read_bytes()


def labels(contents):
    return [(view.trait, view.position) for view in contents.views]


def tagged(record_type, fields):
    """In the text, a comma separates items and a bar subfields."""
    separators = str.maketrans(",|", "\x1f\x1e")
    body = b"".join(
        b"\x1d%d.%03d:" % (record_type, number)
        + (value if isinstance(value, bytes) else str(value).translate(separators).encode())
        for number, value in fields.items()
    )
    start = b"%d.001:" % record_type
    return record_type, b"%s%08d%s\x1c" % (start, len(start) + 9 + len(body), body)


def transaction(*records):
    listed = "|".join([f"1,{len(records)}", *(f"{record_type},01" for record_type, _ in records)])
    return tagged(1, {2: "0500", 3: listed, 12: "39.37"})[1] + b"".join(record for _, record in records)


def type_4(position_codes, native=0):
    codes = bytes(position_codes).ljust(6, b"\xff")
    return 4, struct.pack(">I2x6sBHHB", 30, codes, native, 4, 3, 0) + PIXELS.tobytes()


def type_14(changes):
    return tagged(
        14,
        {6: 4, 7: 3, 8: 1, 9: 500, 10: 500, 11: "PNG", 12: 8, 13: 2} | changes | {999: changes.get(999, PNG)},
    )


def iso(start, body, length_bytes=4):
    return start + (len(start) + length_bytes + len(body)).to_bytes(length_bytes) + body


def representation(body, certified=False):
    header = bytes(14) + b"\2" + bytes(10) + (b"\1\0\0\0" if certified else b"")
    return iso(b"", header + body)


def fingers_2005(data=WSQ, bits=8, compression=2):
    """Two views of one finger, at 197 pixels a centimetre."""
    views = (iso(b"", struct.pack(">BBB2xHHx", 7, 2, number, 4, 3) + data) for number in (1, 2))
    header = struct.pack(">4xBB4HBB2x", 1, 2, 394, 394, 197, 197, bits, compression)
    return iso(b"FIR\x00010\0", header + b"".join(views), length_bytes=6)


def fingers_2011():
    views = (
        struct.pack(">BxB4HBBxHHI", code, 1, 500, 500, 1000, 1000, 8, 5, 4, 3, len(JP2)) + JP2 + b"extended"
        for code in (15, 40, 23)
    )
    return iso(b"FIR\x00020\0", b"\0\3\1\3" + b"".join(representation(view, True) for view in views))


def faces_2005():
    return iso(b"FAC\x00010\0", b"\0\2" + 2 * iso(b"", b"\0\3" + bytes(14 + 3 * 8 + 12) + JP2))


def faces_2011():
    view = b"\0\3" + bytes(15 + 3 * 8 + 11) + len(PNG).to_bytes(4) + PNG
    return iso(b"FAC\x00030\0", b"\0\2\0\0\0" + 2 * representation(view))


def irises_2005(polar=0):
    eyes = (struct.pack(">BH7xI", eye, 1, 12) + PIXELS.tobytes() for eye in (1, 2))
    return iso(b"IIR\x00010\0", struct.pack(">2xBHH2xHHHBB16x", 2, 45, 5, 2, 4, 3, 8, polar) + b"".join(eyes))


def irises_2011(properties=5):
    views = (
        struct.pack(">HBBBBHHB18xI", 1, eye, 1, 14, properties, 4, 3, 8, len(PNG)) + PNG for eye in (2, 0)
    )
    return iso(b"IIR\x00020\0", b"\0\2\0\1" + b"".join(map(representation, views)))


def minutiae_2011(points, size=6):
    rows = b"".join(
        struct.pack(">HHBB", kind << 14 | x, y, round(degrees * 256 / 360) % 256, 254)[:size]
        for x, y, degrees, kind in points
    )
    view = struct.pack(">BxHHxHHBB", 7, 197, 197, 504, 480, size << 4, len(points)) + rows + bytes(2)
    return iso(b"FMR\x00030\0", b"\0\2\1" + 2 * representation(view, True))


def minutiae_2009(points):
    rows = b"".join(
        struct.pack(">HHBB", kind << 14 | x, y, degrees // 2, 254) for x, y, degrees, kind in points
    )
    view = struct.pack(">B2xB4x4HB", 7, 254, 504, 480, 197, 197, len(points)) + rows + bytes(2)
    return iso(b"FMR\x00030\0", b"\1\3\0\0\0\0\2\0" + 2 * view)


def type_9_incits(points):
    rows = "|".join(f"{n},{x},{y},{degrees // 2},{kind},60" for n, (x, y, degrees, kind) in enumerate(points))
    return transaction(tagged(9, {128: 504, 129: 480, 130: 1, 131: 500, 132: 500, 134: 7, 137: rows}))


def type_9_standard(points):
    rows = "|".join(
        f"{n},{round(x * 5.08):04}{round((480 - y) * 5.08):04}{(degrees + 180) % 360:03},0,{'DAB'[kind]}"
        for n, (x, y, degrees, kind) in enumerate(points)
    )
    return transaction(tagged(9, {4: "S", 6: "07", 12: rows}))


MINUTIAE_WRITERS = [
    minutiae_2011,
    lambda points: minutiae_2011(points, size=5),
    minutiae_2009,
    type_9_incits,
    type_9_standard,
]
MADE_UP = [
    transaction(
        type_4([2]),
        tagged(2, {3: "text"}),
        type_14({13: 14, 18: "9,XX"}),
        type_14({11: "NONE", 999: bytes(12)}),
    ),
    transaction(
        tagged(10, {3: "FACE", 11: "PNG", 999: PNG}),
        tagged(17, {3: 1, 16: "1,1,0", 999: b"\xff\xd8\xff\xc3\0\2\xff\xc4\0\3\x10"}),
    ),
    *(write() for write in (fingers_2005, fingers_2011, faces_2005, faces_2011, irises_2005, irises_2011)),
    *(write([(10, 20, 30, 1), (40, 50, 60, 2)]) for write in MINUTIAE_WRITERS),
]


def test_a_ten_print_card_gives_every_impression():
    card = read_record(sample("nist/type-4-tpcard.an2"))
    rolled = [f"{hand}-{digit}" for hand in ("right", "left") for digit in DIGITS]
    flat = ["left-slap", "left-thumb", "right-thumb", "right-slap"]
    assert labels(card) == [("fingerprint", position) for position in rolled + flat]
    assert {view.dpi for view in card.views} == {500}
    assert not card.skipped


def test_a_transaction_gives_each_trait_and_its_lossless_jpegs_decode():
    contents = read_record(sample("nist/type-10-14-17-piv-index-iris.an2"))
    fingers = [("fingerprint", "right-index"), ("fingerprint", "left-index")]
    assert labels(contents) == [("face", ""), ("iris", "left"), *fingers]
    images = [decode_image(view.content, view.dpi) for view in contents.views]
    assert [image.grey.shape for image in images] == [(640, 480), (312, 449), (512, 288), (464, 288)]
    assert all(extractor.extract(image).measures["minutiae"] > 20 for image in images[2:])


def test_an_amputation_is_passed_on():
    views = read_record(sample("nist/type-14-amp-nqm-utf8.an2")).views
    expected = [("two-thumbs", ()), ("right-slap", ()), ("left-slap", ("left-ring",))]
    assert [(view.position, view.missing) for view in views] == expected


def test_real_iso_picture_records():
    (face,) = read_record(captures("../cases/face-19794-5.iso").read_bytes()).views
    assert (face.trait, decode_image(face.content).grey.shape) == ("face", (384, 512))
    (finger,) = read_record(captures("../cases/finger-19794-4.iso").read_bytes()).views
    assert (finger.position, finger.content.dpi, finger.content.pixels.shape) == (
        "right-index",
        500,
        (480, 504),
    )


def test_every_view_of_a_minutiae_record_is_read():
    ansi, other = (read_record(sample(f"fingerprint/fmr.{name}")).views for name in ("ansi2004", "iso2005"))
    assert (len(ansi), len(other)) == (3, 2)
    for one, same in zip(ansi, other, strict=False):
        probe, reference = (extractor.read_record(view.content) for view in (one, same))
        assert one.position == same.position
        assert extractor.curves["record"].score(extractor.compare(probe, [reference]))[0] > 6


def test_a_lone_view_is_passed_on_as_it_is():
    record = sample("fingerprint/iso-probe.dat")
    assert [view.content for view in read_record(record).views] == [record]


@pytest.mark.parametrize("write", MINUTIAE_WRITERS)
def test_minutiae_match_another_picture_of_their_finger(write):
    first, second = (
        extractor.extract(
            decode_image(captures(f"fingerprint/crossmatch/012-3/{take}.png").read_bytes(), 500)
        )
        for take in (1, 2)
    )
    rows = struct.iter_unpack(">HHBB", extractor.write_record(first, "ansi-378")[30:-2])
    views = read_record(write([(x & 0x3FFF, y, 2 * angle, x >> 14) for x, y, angle, _ in rows])).views
    assert {view.position for view in views} == {"left-index"}
    for view in views:
        similarity = extractor.compare(extractor.read_record(view.content), [second])
        assert extractor.curves["record"].score(similarity)[0] > 6


@pytest.mark.parametrize(
    ("record", "expected", "content", "dpi"),
    [
        (fingers_2005(), 2 * [("fingerprint", "left-index")], WSQ, 500.38),
        (
            fingers_2005((PIXELS.astype(int) << 4).astype(">u2").tobytes(), 12, 0),
            2 * [("fingerprint", "left-index")],
            PIXELS,
            500.38,
        ),
        (fingers_2011(), [("fingerprint", "two-thumbs"), ("palmprint", "left")], JP2, 1000),
        (faces_2005(), 2 * [("face", "")], JP2, None),
        (faces_2011(), 2 * [("face", "")], PNG, None),
        (irises_2005(), [("iris", "right"), ("iris", "left")], PIXELS, None),
        (irises_2011(), [("iris", "left"), ("iris", "")], PNG, None),
        (transaction(type_4([2, 3], native=1)), [("fingerprint", "")], PIXELS, 999.998),
        (transaction(type_14({13: "2|3", 8: 0})), [("fingerprint", "")], PNG, None),
    ],
    ids=lambda _: "",
)
def test_pictures_come_with_their_position_and_resolution(record, expected, content, dpi):
    contents = read_record(record)
    assert labels(contents) == expected
    for view in contents.views:
        assert np.array_equal(
            view.content.pixels if isinstance(view.content, Image) else view.content, content
        )
        assert view.dpi == pytest.approx(dpi)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (transaction(tagged(10, {3: "TATTOO", 999: PNG})), "Record 2 (type 10) is left out: it shows a scar"),
        (transaction(tagged(13, {999: PNG})), "latent"),
        (transaction(tagged(99, {999: PNG})), "not read"),
        (transaction(tagged(9, {4: "U", 23: "1,2"})), "neither the standard fields"),
        (transaction(tagged(9, {6: 21, 12: "1,0000100002003"})), "not one finger"),
        (transaction(type_14({999: b"II*\0"})), "not compressed as"),
        (transaction(type_14({999: b"\xff\xd8\xff\xf7\0\x0b\x08"})), "JPEG-LS"),
        (transaction(type_14({999: b""})), "no picture"),
        (transaction(type_14({10: 1000})), "not square"),
        (fingers_2005(bytes(6), 4, 1), "packed in 4 bits"),
        (fingers_2011(), "View 2 is left out: position 40"),
        (irises_2005(polar=1), "polar"),
        (irises_2011(properties=6), "flipped"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_left_out_is_reported(record, cause):
    assert cause in read_record(record).skipped[0]


def test_a_signature_is_reported():
    contents = read_record(sample("nist/type-8-sig-fax.an2"))
    assert (contents.views, contents.skipped) == (
        [],
        ["Record 3 (type 8) is left out: it holds a signature."],
    )


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b"FAC\x00040\0" + bytes(40), "edition"),
        (iso(b"FAC\x00010\0", bytes(2)), "no view"),
        (transaction(*201 * [type_4([2])]), "more than 200"),
        (transaction(type_4([2])) + type_4([3])[1], "more than field 1.003 lists"),
        (transaction(type_14({9: "9" * 5000})), "14.009"),
        (transaction(type_14({11: "NONE", 6: 10**9})), "not a 1000000000x3 picture"),
        (type_9_incits([(20000, 1, 0, 1)]), "impossible place"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(record, cause):
    with pytest.raises(Unusable, match=cause):
        read_record(record)


def test_only_records_are_records():
    assert all(map(is_record, MADE_UP))
    for path in captures("formats").rglob("*.*"):
        with path.open("rb") as file:
            assert is_record(file.read(64)) == (path.suffix in (".an2", ".dat", ".ansi2004", ".iso2005")), (
                path
            )


@pytest.mark.parametrize("record", MADE_UP, ids=range(len(MADE_UP)))
def test_a_record_cut_short_is_refused(record):
    for length in range(len(record) - len(b"extended")):
        with pytest.raises(Unusable) as refusal:
            read_record(record[:length])
        assert refusal.value.reason == "BAD_RECORD"


def mangled(record, random):
    changed = bytearray(record)
    for spot in random.integers(0, len(record), random.integers(1, 4)):
        values = [0, 1, 255, *b"09-.:\x1c\x1d\x1e\x1f", random.integers(256)]
        changed[spot : spot + 1] = bytes([values[random.integers(len(values))]]) * (
            1 + (random.random() < 0.05)
        )
    return bytes(changed)


def test_a_mangled_record_is_read_or_refused():
    random, reasons = np.random.default_rng(0), []
    for record in 400 * [*MADE_UP, sample("fingerprint/fmr.iso2005")]:
        try:
            reasons.append("read" if read_record(mangled(record, random)).views else "skipped")
        except Unusable as refusal:
            reasons.append(refusal.reason)
    assert set(reasons) == {"read", "skipped", "BAD_RECORD"}
