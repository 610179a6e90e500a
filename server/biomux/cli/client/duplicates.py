"""`biomux dedupe`, `merge`, `reviews` and `different`."""

import click
from tqdm import tqdm

from biomux.cli.common import Run, command, gallery_option, server_option
from biomux_client.plain_data import as_data
from biomux_client.v1.subjects_pb2 import Duplicate, Review


@command()
@click.option("--rate", type=float, help="The accepted chance of a false pair, per subject. Default: 1e-3.")
@gallery_option
@server_option
def dedupe(run: Run, rate: float | None, gallery: str) -> None:
    """Lists the pairs of subjects who are likely one person, the surest first.

    A gallery with a review rate also queues them.
    """
    pairs: dict[frozenset[str], Duplicate] = {}
    unchecked: list[str] = []
    with run.client() as client:
        total = client.get_gallery(gallery).subject_count
        with tqdm(desc="searching", total=total, leave=False, disable=None) as progress:
            for page in client.find_duplicates(gallery=gallery, false_positive_rate=rate):
                for found in page.duplicates:
                    pairs.setdefault(frozenset([found.subject, found.candidate.subject]), found)
                unchecked += page.unchecked
                progress.update(page.subject_count)
    if unchecked:
        click.echo(f"{len(unchecked)} subjects have no template that this server can compare.", err=True)
    ranked = sorted(pairs.values(), key=lambda pair: -pair.candidate.score)
    data = [
        {
            "subjects": [pair.subject, pair.candidate.subject],
            "score": pair.candidate.score,
            "traits": [
                {
                    "trait": t.trait,
                    "score": t.score,
                    "quality": t.quality,
                    "positions": list(map(as_data, t.positions)),
                }
                for t in pair.candidate.traits
            ],
        }
        for pair in ranked
    ]
    rows = list(map(_row, ranked))
    run.table({"duplicates": data, "unchecked": unchecked}, rows)


@command()
@click.argument("subject")
@click.argument("duplicate")
@click.option("--force", is_flag=True, help="Even if their templates don't match.")
@gallery_option
@server_option
def merge(run: Run, subject: str, duplicate: str, force: bool, gallery: str) -> None:
    """Moves DUPLICATE's templates to SUBJECT, and erases DUPLICATE."""
    with run.client() as client:
        merged = client.merge_subjects(subject, duplicate, gallery=gallery, force=force)
    run.say(as_data(merged), f"Merged {duplicate} into {subject}, who has {len(merged.templates)} templates.")


@command()
@click.option("--different", is_flag=True, help="List those that were marked as different people instead.")
@gallery_option
@server_option
def reviews(run: Run, different: bool, gallery: str) -> None:
    """Lists the pairs that wait for review. `biomux merge` or `biomux different` settles one."""
    with run.client() as client:
        pairs = list(client.list_reviews(gallery=gallery, different=different))
    run.table({"reviews": list(map(as_data, pairs))}, list(map(_row, pairs)))


@command()
@click.argument("subject")
@click.argument("other")
@gallery_option
@server_option
def different(run: Run, subject: str, other: str, gallery: str) -> None:
    """Records that SUBJECT and OTHER are different people, so that they are never paired again."""
    with run.client() as client:
        client.mark_different(subject, other, gallery=gallery)
    run.say({"different": [subject, other]}, f"{subject} and {other} are different people.")


def _row(pair: Duplicate | Review) -> list[str]:
    traits = ", ".join(f"{each.trait} {each.score:.1f}" for each in pair.candidate.traits)
    return [pair.subject, pair.candidate.subject, traits and f"score {pair.candidate.score:.1f}", traits]
