"""A program: the pickled arguments of `decode_image` in, and its pickled result or refusal out."""

import pickle
import sys

from biomux.media.images import decode_image
from biomux.sdk import Image, Unusable

if __name__ == "__main__":
    result: Image | Unusable
    try:
        result = decode_image(*pickle.load(sys.stdin.buffer), may_block=True)
    except Unusable as refusal:
        result = refusal
    pickle.dump(result, sys.stdout.buffer)
