"""A program: a WSQ file in, and out a line with its width, height and PPI, then its pixels.

NIST's decoder overruns its memory on some damaged files, so it never runs in the server's process.
The program starts for each file, so the server's imports are kept inside the functions.
"""

import sys
from typing import NoReturn

_START_OF_IMAGE = b"\xff\xa0"


def register_wsq_opener() -> None:
    """Lets Pillow read a WSQ file's header, or refuse the file on a machine that lacks the decoder."""
    try:
        import wsq  # noqa: F401  (registers itself)
    except ImportError:
        import PIL.Image

        PIL.Image.register_open("WSQ", _refuse, lambda start: start.startswith(_START_OF_IMAGE))


def _refuse(*_: object) -> NoReturn:
    from biomux.sdk import Unusable

    raise Unusable(
        "UNDECODABLE",
        "This server has no WSQ decoder. Send the picture as PNG, or have deploy/install-wsq run on the server.",
    )


if __name__ == "__main__":
    import _wsq

    pixels, width, height, ppi = _wsq.decompress(sys.stdin.buffer.read())
    sys.stdout.buffer.write(f"{width} {height} {ppi}\n".encode() + pixels)
