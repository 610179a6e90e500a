"""Finds who has applied twice, by face and fingerprint. Needs an admin's key in BIOMUX_API_KEY.

    python applicants.py FOLDER

FOLDER has one folder an application, with the files face.* and fingerprint.*; either may be missing.
The templates live in a gallery of their own, which is erased at the end.
"""

import sys
import uuid
from pathlib import Path

from biomux_client import Client, EnrollOutcome, captures

TRAITS = ("face", "fingerprint")


def enroll(client: Client, gallery: str, application: Path) -> None:
    """A file a call, since one unusable capture would keep the others out."""
    files = [file for file in sorted(application.iterdir()) if file.stem in TRAITS]
    if not files:
        print(f"{application.name} was not checked: it has no captures.")
    for file in files:
        reply = client.enroll(application.name, captures.file(file.stem, file), gallery=gallery)
        if reply.outcome != EnrollOutcome.ENROLL_OUTCOME_ENROLLED:
            print(f"{application.name} was not checked by {file.stem}: {reply.reason}")


def report(client: Client, gallery: str) -> None:
    pairs = {  # a pair usually comes twice, once from each side
        tuple(sorted((each.subject, each.candidate.subject))): each.candidate
        for page in client.find_duplicates(gallery=gallery)
        for each in page.duplicates
    }
    for (one, other), match in sorted(pairs.items()):
        evidence = ", ".join(f"{each.trait} {each.score:.1f}" for each in match.traits)
        print(f"{one} and {other} look like one person: score {match.score:.1f} ({evidence})")


def main(folder: Path) -> None:
    gallery = f"applicants-{uuid.uuid4().hex}"
    with Client() as client:
        client.create_gallery(gallery, expire_days=1)  # in case this script is killed
        try:
            for application in sorted(filter(Path.is_dir, folder.iterdir())):
                enroll(client, gallery, application)
            report(client, gallery)
        finally:
            client.delete_gallery(gallery, force=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
