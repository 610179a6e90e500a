"""An evaluation's figures in words, for the terminal and the report."""

from typing import Any


def percent(share: float | None) -> str:
    return "no trials" if share is None else f"{share * 100:.3g}%"


def summary_rows(figures: dict[str, Any]) -> list[tuple[str, str]]:
    refusals = "".join(f", {count} {reason}" for reason, count in figures["unusable"].items())
    people = "virtual people" if figures.get("virtual_people") else "subjects"
    searches = figures["open_set"]
    return [
        (
            "Captures",
            f"{figures['captures']:,} of {figures['subjects']:,} {people}",
        ),
        ("Pairs", f"{figures['genuine_pairs']:,} genuine, {figures['impostor_pairs']:,} impostor"),
        ("Failures to acquire", percent(figures["failure_to_acquire"]) + refusals),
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
