"""Error rates of genuine and impostor trials. A trial with an unusable capture scores -inf."""

import numpy as np

from biomux.sdk import Array


def error_tradeoff(genuine: Array, impostor: Array) -> tuple[Array, Array]:
    """FMR (falling) and FNMR (rising) at every threshold that matters; a trial matches at or above it."""
    genuine, impostor = np.sort(genuine), np.sort(impostor)
    steps = np.unique(genuine[np.isfinite(genuine)])
    thresholds = np.concatenate(
        [[-np.finfo(float).max], np.column_stack([steps, np.nextafter(steps, np.inf)]).ravel(), [np.inf]]
    )
    false_matches = 1 - np.searchsorted(impostor, thresholds) / len(impostor)
    return false_matches, np.searchsorted(genuine, thresholds) / len(genuine)


def equal_error_rate(genuine: Array, impostor: Array) -> float:
    """Where the two error rates cross; the share of unusable genuine trials if they never do."""
    fmr, fnmr = error_tradeoff(genuine, impostor)
    if fnmr[0] >= fmr[0]:
        return float(fnmr[0])
    after = int(np.argmax(fnmr >= fmr))
    lead, lag = fmr[after - 1] - fnmr[after - 1], fnmr[after] - fmr[after]
    return float(fnmr[after - 1] + (fnmr[after] - fnmr[after - 1]) * lead / (lead + lag))


def fnmr_at_fmr(genuine: Array, impostor: Array, fmr: float) -> float:
    """The lowest FNMR among thresholds that accept at most `fmr` of these impostors."""
    allowed = min(int(fmr * len(impostor) + 1e-9), len(impostor) - 1)
    highest_refused = -np.partition(-impostor, allowed)[allowed]
    return float(np.mean(genuine <= highest_refused))


def rate_bounds(events: int, trials: int) -> tuple[float, float]:
    """The one-sided 95% Clopper-Pearson bounds, lower and upper, of an observed rate."""
    from scipy.special import betaincinv  # slow to import, and serving seldom needs it

    lower = betaincinv(events, trials - events + 1, 0.05) if events else 0.0
    upper = betaincinv(events + 1, trials - events, 0.95) if events < trials else 1.0
    return float(lower), float(upper)
