"""How well scores part genuine pairs from impostors, as a cost for optimisers."""

import numpy as np

from biomux.sdk import Array


def overlap(genuine: Array, impostor: Array) -> float:
    """exp(-z), where normal scores would have the EER Phi(-z). Unlike a count of errors, it never reaches 0."""
    return float(np.exp((impostor.mean() - genuine.mean()) / (genuine.std() + impostor.std() + 1e-6)))
