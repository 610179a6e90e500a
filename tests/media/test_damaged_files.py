"""A file that a viewer shows whole is used. One that lacks much of its picture is refused."""

from fractions import Fraction

import av
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest

from biomux.media.images import decode_image
from biomux_client import captures, sources
from tests.harness import decisions, outcome, people, saved


def pixels(take):
    return np.asarray(PIL.Image.open(people("face/vidtimit")[0][take]))


@pytest.fixture(scope="module")
def verify(client, models):
    client.create_gallery("damaged", skip_liveness=True, skip_lockout=True)
    client.enroll("a", captures.frame("face", pixels(0), "rgb"), gallery="damaged")
    yield lambda file: outcome(client.verify("a", captures.file("face", file), gallery="damaged"))
    client.delete_gallery("damaged", force=True)


def with_bad_text_checksum(picture):
    text = PIL.PngImagePlugin.PngInfo()
    text.add_text("Comment", "as written")
    return saved(picture, pnginfo=text).replace(b"as written", b"as changed")


def bordered(picture, value, rows):
    return np.pad(picture, (rows, (0, 0), (0, 0)), constant_values=value)


WHOLE = {
    "JPEG without its end marker": lambda p: saved(p, "JPEG")[:-2],
    "JPEG without its tail": lambda p: saved(p, "JPEG")[:-200],
    "progressive JPEG without its tail": lambda p: saved(p, "JPEG", progressive=True)[:-200],
    "JPEG with trailing bytes": lambda p: saved(p, "JPEG") + bytes(range(256)),
    "JPEG with a black border and no end marker": lambda p: saved(bordered(p, 0, (0, 200)), "JPEG")[:-2],
    "JPEG with grey borders": lambda p: saved(bordered(p, 128, (100, 100)), "JPEG"),
    "JPEG with a grey lower part": lambda p: saved(bordered(p, 128, (0, 200)), "JPEG"),
    "PNG with flat rows": lambda p: saved(bordered(p, 113, (0, 200))),
    "PNG without IEND": lambda p: saved(p)[:-12],
    "PNG without its tail": lambda p: saved(p)[:-2000],
    "PNG with a black border and no IEND": lambda p: saved(bordered(p, 0, (0, 200)))[:-12],
    "PNG with a bad checksum": with_bad_text_checksum,
    "BMP without its tail": lambda p: saved(p, "BMP")[:-2000],
}


@pytest.mark.parametrize("form", WHOLE)
def test_a_picture_with_a_harmless_flaw_matches(verify, form):
    assert verify(WHOLE[form](pixels(-1))) == "MATCH a"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_picture_that_is_cut_short_is_refused(verify, kind, mode):
    file = saved(np.asarray(PIL.Image.fromarray(pixels(-1)).convert(mode)), kind)
    assert verify(file[: len(file) * 6 // 10]) == "UNUSABLE UNDECODABLE"


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGBA", "I;16", "F", "CMYK"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_looking_for_lost_rows_changes_no_pixel(tmp_path, mode, compression):
    picture = PIL.Image.fromarray(pixels(0)).convert("L" if mode == "I;16" else "RGB").convert(mode)
    picture.save(tmp_path / "upright.tif")
    picture.rotate(90, expand=True).save(
        tmp_path / "turned.tif", compression=compression, tiffinfo={0x0112: 6}
    )
    upright, turned = (
        decode_image((tmp_path / name).read_bytes()).grey for name in ("upright.tif", "turned.tif")
    )
    assert np.array_equal(upright, turned)
    assert np.abs(upright.astype(int) - picture.convert("L")).mean() < 1


def test_a_picture_that_is_broken_inside_is_refused(verify):
    png = saved(pixels(-1))
    assert verify(png[: len(png) // 2] + b"\xff" * (len(png) // 2)) == "UNUSABLE UNDECODABLE"


@pytest.mark.parametrize(("stored", "aspect"), [((256, 384), Fraction(2)), ((512, 192), Fraction(1, 2))])
def test_a_film_whose_pixels_are_not_square_matches(client, gallery, models, tmp_path, stored, aspect):
    client.update_gallery(gallery, skip_liveness=False)
    client.enroll("a", captures.frame("face", pixels(0), "rgb"), gallery=gallery)
    with av.open(tmp_path / "film.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 10, width=stored[0], height=stored[1], bit_rate=10**7)
        stream.codec_context.sample_aspect_ratio = aspect
        frame = av.VideoFrame.from_image(PIL.Image.fromarray(pixels(-1)).resize(stored))
        container.mux([*stream.encode(frame), *stream.encode()])
    (sent,) = sources.recording(tmp_path / "film.mp4")
    (tmp_path / "sent.jpg").write_bytes(sent.file)
    assert PIL.Image.open(tmp_path / "sent.jpg").size == (512, 384)
    assert decisions(client.stream_verify("a", [sent], gallery=gallery)) == ["MATCH a"]
