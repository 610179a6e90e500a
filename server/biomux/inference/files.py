"""Model files: finding them in the models folder, and fetching them from the hub."""

import hashlib
import tempfile
from pathlib import Path

from biomux.errors import Unavailable
from biomux.sdk import ModelSpec, NotConfigured


def find_file(spec: ModelSpec, folder: Path) -> Path:
    for name in (spec.file, *spec.alternatives):
        if (folder / name).is_file():
            return folder / name
    fix = "Run `biomux models pull`" if spec.repo else "Put it there"
    raise NotConfigured(
        "MODEL_MISSING",
        f"{spec.file} is not in {folder}. {fix}, or set BIOMUX_MODELS_DIR to a folder that has it.",
    )


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pull(spec: ModelSpec, folder: Path) -> Path:
    """Downloads the pinned file, unless the folder has a file for this model.

    Replacing that file would change the template space, and everyone would have to enroll again.
    """
    from huggingface_hub import hf_hub_download

    try:
        return find_file(spec, folder)
    except NotConfigured:
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        try:
            fetched = Path(hf_hub_download(spec.repo, spec.file, local_dir=staging, token=False))
        except Exception as error:  # the hub's errors come from several libraries
            cause = str(error).strip().splitlines()[0]
            raise Unavailable(
                "DOWNLOAD_FAILED",
                f"Could not fetch {spec.file} from {spec.repo} ({cause}). You can copy it into {folder}.",
            ) from error
        if (digest := file_digest(fetched)) != spec.sha256:
            raise NotConfigured(
                "DIGEST_MISMATCH", f"{spec.file} has SHA-256 {digest}, not {spec.sha256}. It was discarded."
            )
        return fetched.replace(folder / spec.file)
