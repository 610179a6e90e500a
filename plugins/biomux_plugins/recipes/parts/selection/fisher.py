"""Selection by Fisher's ratio and normalised mutual information."""

import numpy as np
from pydantic import Field
from scipy.special import entr

from biomux.sdk import Array
from biomux_plugins.recipes.parts.selection.filters import mutual_information
from biomux_plugins.recipes.parts.selection.ranking import Ranker, class_means


class FisherInformation(Ranker):
    """The variance between classes over that within, plus 2 MI / (H(feature) + H(class))."""

    name = "fisher-nmi"
    bins: int = Field(6, ge=2)

    def merits(self, features: Array, labels: Array, random: np.random.Generator) -> Array:
        means = class_means(features, labels)
        between = np.square(means - features.mean(axis=0)).sum(axis=0)
        within = class_means(np.square(features - means[labels]), labels).sum(axis=0)
        shares = (features - features.min(axis=0)) / np.ptp(features, axis=0)
        codes = (shares * self.bins).astype(int).clip(max=self.bins - 1)
        entropies = sum(entr((codes == code).mean(axis=0)) for code in range(self.bins))
        entropies += entr(np.bincount(labels) / len(labels)).sum()
        merits: Array = between / (within + 1e-12) + 2 * mutual_information(codes, labels) / entropies
        return merits
