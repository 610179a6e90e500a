"""A program: a WSQ file in, and out a line with its width, height and PPI, then its pixels.

NIST's decoder overruns its memory on some damaged files, so it never runs in the server's process.
"""

import sys

import _wsq

if __name__ == "__main__":
    pixels, width, height, ppi = _wsq.decompress(sys.stdin.buffer.read())
    sys.stdout.buffer.write(f"{width} {height} {ppi}\n".encode() + pixels)
