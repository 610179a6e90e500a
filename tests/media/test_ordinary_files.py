"""The same capture gives the same answer however it was saved."""

import io
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pillow_heif
import pytest
import soxr

from biomux.media.audio import decode_audio
from biomux.media.images import decode_image
from biomux_client import captures, sources
from tests.harness import decisions, face, face_pixels, outcome, people, voice
from tests.shared import captures as sample

Turn = PIL.Image.Transpose
# What a camera has stored, for each EXIF orientation.
STORED = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}


@pytest.fixture(scope="module")
def known(client, models):
    client.create_gallery("files", skip_liveness=True, allow_voice_alone=True)
    for person in range(2):
        client.enroll(f"p{person}", face(person), voice(person), gallery="files")
    yield "files"
    client.delete_gallery("files", force=True)


def written(picture, kind, **options):
    file = io.BytesIO()
    if kind == "HEIF":
        exif = options["exif"].tobytes() if options else None
        pillow_heif.from_pillow(picture).save(file, quality=90, exif=exif, enc_params={"preset": "ultrafast"})
    else:
        picture.save(file, kind, **options)
    return file.getvalue()


def rotated(kind, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    return lambda picture: written(picture.transpose(STORED[orientation]), kind, exif=exif)


def deep(kind, bits):
    def save(picture):
        grey = np.asarray(picture.convert("L"), np.uint16)
        return written(PIL.Image.fromarray(grey << (bits - 8)), kind)

    return save


def cut_out(picture):
    """Its corner is transparent, with black beneath."""
    picture = picture.convert("RGBA")
    picture.paste((0, 0, 0, 0), (0, 0, 30, 30))
    return picture


PICTURES = {
    **{
        kind: lambda p, kind=kind: written(p, kind)
        for kind in "JPEG PNG WEBP HEIF AVIF TIFF BMP JPEG2000 GIF".split()
    },
    **{f"JPEG turned {n}": rotated("JPEG", n) for n in STORED},
    **{f"{kind} turned 6": rotated(kind, 6) for kind in ("PNG", "WEBP", "TIFF", "HEIF")},
    **{f"{kind} {bits} bits": deep(kind, bits) for kind in ("PNG", "TIFF", "JPEG2000") for bits in (12, 16)},
    **{f"{kind} transparent": lambda p, kind=kind: written(cut_out(p), kind) for kind in ("PNG", "WEBP")},
    **{
        f"{kind} {mode}": lambda p, kind=kind, mode=mode: written(p.convert(mode), kind)
        for kind, mode in [("JPEG", "L"), ("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "LA"), ("TIFF", "F")]
    },
    "PNG palette": lambda p: written(p.quantize(), "PNG"),
    "JPEG progressive": lambda p: written(p, "JPEG", progressive=True),
}


@pytest.mark.parametrize("form", PICTURES)
def test_a_face_in_any_form(client, known, form):
    pixels = face_pixels(1, 1)[:, 10:]
    expected = client.identify(captures.frame("face", pixels, "rgb"), gallery=known)
    decision = client.identify(
        captures.file("face", PICTURES[form](PIL.Image.fromarray(pixels))), gallery=known
    )
    assert outcome(decision) == outcome(expected) == "MATCH p1"
    assert (decision.box.x, decision.box.y) == pytest.approx((expected.box.x, expected.box.y), abs=6)


def recorded(container_format, codec, rate, layout):
    heard, file = decode_audio(voice(1, 1).file), io.BytesIO()
    samples = soxr.resample(heard.samples, heard.rate, rate)[None, : 6 * rate]
    with av.open(file, "w", container_format) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
        frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


@pytest.mark.parametrize(
    "form",
    [
        *(("wav", f"pcm_{coding}", 16_000, "mono") for coding in ("u8", "s24le", "s32le", "f32le", "f64le")),
        *(("wav", coding, 8000, "mono") for coding in ("pcm_mulaw", "pcm_alaw", "adpcm_ima_wav", "adpcm_ms")),
        ("wav", "pcm_s16le", 44_100, "stereo"),
        ("flac", "flac", 48_000, "stereo"),
        ("mp3", "libmp3lame", 44_100, "stereo"),
        ("ipod", "aac", 44_100, "mono"),
        ("ogg", "libopus", 48_000, "mono"),
        ("webm", "libopus", 48_000, "stereo"),
    ],
    ids=str,
)
def test_a_voice_in_any_form(client, known, form):
    assert outcome(client.identify(captures.file("voice", recorded(*form)), gallery=known)) == "MATCH p1"


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_film_with_a_rotation_flag(client, known, tmp_path, degrees):
    stored = np.ascontiguousarray(np.rot90(face_pixels(1, 1)[:, 10:], -degrees // 90))
    with av.open(tmp_path / "phone.mp4", "w") as container:
        stream = container.add_stream(
            "mpeg4", 10, width=stored.shape[1], height=stored.shape[0], bit_rate=10**6
        )
        stream.set_display_rotation(degrees)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")))
        container.mux(stream.encode())
    events = client.stream_identify(
        sources.recording(tmp_path / "phone.mp4"), gallery=known, every_frame=True
    )
    assert decisions(events) == ["MATCH p1"]


def test_a_fingerprint_as_wsq_brings_its_resolution(client, gallery, tmp_path):
    first, second, *_ = people("fingerprint/crossmatch")[0]
    client.enroll("a", captures.file("fingerprint", first, dpi=500), gallery=gallery)
    PIL.Image.open(second).convert("L").save(tmp_path / "finger.wsq")
    decision = client.verify("a", captures.file("fingerprint", tmp_path / "finger.wsq"), gallery=gallery)
    measures = decision.captures[0].measures
    assert (outcome(decision), measures["dpi"], measures["dpi_estimated"]) == ("MATCH a", 500, 0)


def test_other_programs_files_decode():
    pictures = [*sample("formats/image").iterdir(), *sample("formats/fingerprint").glob("*.wsq")]
    assert pictures and all(decode_image(path.read_bytes()).grey.std() > 5 for path in pictures)
    assert all(decode_audio(path.read_bytes()).seconds > 0.5 for path in sample("formats/audio").iterdir())
    upright, *turned = (
        decode_image(path.read_bytes()).grey for path in sorted(pictures) if "orientation" in path.name
    )
    assert turned and all(np.abs(each.astype(int) - upright).mean() < 8 for each in turned)
