"""A made-up near-infrared eye."""

import cv2
import numpy as np

from biomux.sdk import Array

HEIGHT, WIDTH = 280, 320
PATTERN_SHAPE = (20, 128)
PUPIL_GREY, IRIS_GREY, SKIN_GREY, SCLERA_GREY = 30, 125, 175, 200


def synthetic_eye(person: int, take: int) -> Array:
    """The person fixes the pattern; the take sets position, tilt, dilation, lids and noise."""
    pattern = np.random.default_rng([person, 0]).normal(size=PATTERN_SHAPE).astype(np.float32)
    random = np.random.default_rng([person, 1, take])
    rows, columns = np.indices((HEIGHT, WIDTH))
    centre = complex(WIDTH / 2, HEIGHT / 2) + complex(*random.uniform(-12, 12, 2))
    points = (columns + 1j * rows - centre) * np.exp(1j * random.uniform(-0.12, 0.12))
    pupil, limbus = random.uniform(34, 48), random.uniform(98, 106)
    outwards = (np.abs(points) - pupil) / (limbus - pupil)
    around = (np.angle(points) / (2 * np.pi) * PATTERN_SHAPE[1]).astype(np.float32)
    along = (outwards * PATTERN_SHAPE[0]).astype(np.float32)
    # Bold at the pupil and in patches, as a real iris is. An even pattern would read as a printed lens.
    contrast = 9 * np.exp(-1.3 * outwards.clip(0, 1) + 0.5 * np.sin(5 * np.angle(points) + 6 * outwards))
    iris = IRIS_GREY + contrast * cv2.remap(
        pattern, around, along, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP
    )
    lids = np.abs(points.imag - 8) > random.uniform(84, 98) - points.real**2 / 330
    glint = np.abs(points - (12 + 9j)) < 5
    eye = np.select(
        [lids, glint, outwards < 0, outwards < 1], [SKIN_GREY, 255, PUPIL_GREY, iris], SCLERA_GREY
    )
    noisy = cv2.GaussianBlur(eye, (0, 0), 0.8) + random.normal(0, 2, eye.shape)
    pixels: Array = noisy.clip(0, 255).astype(np.uint8)
    return pixels
