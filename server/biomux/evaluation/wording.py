"""An evaluation's figures in words, for the terminal and the report."""

from typing import Any

GROUP_SCORES = ("3", "4")
ENOUGH_FALSE_MATCHES = 10
GROUP_NOTE = (
    "FMR is over the compared pairs of strangers within a group; in brackets, observed over stated. "
    f"* marks a rate with too few pairs to expect {ENOUGH_FALSE_MATCHES} false matches."
)


def percent(share: float | None) -> str:
    return "no trials" if share is None else f"{share * 100:.3g}%"


def summary_rows(figures: dict[str, Any]) -> list[tuple[str, str]]:
    people = "virtual people" if figures.get("virtual_people") else "subjects"
    searches = figures["open_set"]
    return [
        (
            "Captures",
            f"{figures['captures']:,} of {figures['subjects']:,} {people}",
        ),
        ("Pairs", f"{figures['genuine_pairs']:,} genuine, {figures['impostor_pairs']:,} impostor"),
        ("Failures to acquire", _refusals(figures)),
        ("EER", percent(figures["eer"])),
        *(
            (f"FNMR at FMR {fmr}", percent(fnmr))
            for fmr, fnmr in figures["fnmr_at_fmr"].items()
            if fnmr is not None
        ),
        *(
            (f"At score {score}", f"FMR {at['fmr']:.2g}, FNMR {percent(at['fnmr'])}")
            for score, at in figures["at_score"].items()
        ),
        ("Rank 1", percent(figures["rank_1"])),
        *(
            (
                f"{searches['enrolled']:,} enrolled, {rate} a search",
                f"{percent(at['fnir'])} missed, {percent(at['fpir'])} false positives",
            )
            for rate, at in searches["at_stated_rate"].items()
        ),
    ]


def group_rows(groups: dict[str, Any]) -> list[list[str]]:
    """The header first."""
    rates = [f"{rate} at {score}" for rate in ("FMR", "FNMR") for score in GROUP_SCORES]
    return [
        ["Group", "Captures", "Impostor pairs", *rates[:2], "Genuine pairs", *rates[2:], "Refused"],
        *(
            [
                name,
                f"{group['captures']:,}",
                f"{group['impostor_pairs']:,}",
                *(_against_stated(group, score) for score in GROUP_SCORES),
                f"{group['genuine_pairs']:,}",
                *(percent(group["at_score"][score]["fnmr"]) for score in GROUP_SCORES),
                _refusals(group),
            ]
            for name, group in groups.items()
        ),
    ]


def _against_stated(group: dict[str, Any], score: str) -> str:
    at = group["at_score"][score]
    if at["fmr"] is None:
        return "no trials"
    too_few = group["impostor_pairs"] < ENOUGH_FALSE_MATCHES * 10 ** int(score)
    return f"{at['fmr']:.2g} ({at['observed_over_stated']:,.1f}x){'*' * too_few}"


def _refusals(figures: dict[str, Any]) -> str:
    reasons = "".join(f", {count} {reason}" for reason, count in figures["unusable"].items())
    return percent(figures["failure_to_acquire"]) + reasons
