"""Reads a folder of captures: one folder a subject."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from biomux.errors import InvalidRequest

VIDEO_SUFFIXES = frozenset(".avi .m4v .mkv .mov .mp4 .mpeg .mpg .ts .webm .wmv".split())
CAPTURE_SUFFIXES = VIDEO_SUFFIXES | frozenset(
    """.avif .bmp .gif .heic .heif .j2k .jfif .jp2 .jpeg .jpg .mpo .pgm .png .ppm .tif .tiff .webp .wsq
    .3gp .aac .aif .aiff .amr .au .caf .flac .m4a .mp3 .oga .ogg .opus .sph .wav .wma
    .ansi .ansi2004 .fmr .iso .iso2005 .ist .an2 .eft .nist .fir .fac .iir""".split()
)


@dataclass(frozen=True)
class Folder:
    root: Path
    subjects: dict[str, list[Path]]
    """In order of name, as are each one's files."""
    stray: list[Path]


def read_folder(root: Path) -> Folder:
    """Where there are no subjects' folders at all, each file is a subject, named by its stem."""
    if not root.is_dir():
        raise InvalidRequest("NOT_A_FOLDER", f"{root} is not a folder.")
    files = sorted(_walk(root, ()))
    captures = [path for path in files if _is_capture(path.relative_to(root)) and path.is_file()]
    nested = [path for path in captures if path.parent != root]
    subjects: dict[str, list[Path]] = {}
    for path in nested or captures:
        subjects.setdefault(path.relative_to(root).parts[0] if nested else path.stem, []).append(path)
    if not subjects:
        raise InvalidRequest(
            "NO_CAPTURES", f"{root} holds no captures. Give a folder with one folder a subject."
        )
    return Folder(root, subjects, sorted(set(files) - set(nested or captures)))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Follows links, but never round in a circle. A folder that can't be read is yielded like a file."""
    if (real := folder.resolve()) in above:
        return
    try:
        paths = list(folder.iterdir())
    except PermissionError:
        yield folder
        return
    for path in paths:
        yield from _walk(path, (*above, real)) if path.is_dir() else [path]


def _is_capture(path: Path) -> bool:
    litter = any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in path.parts)
    return path.suffix.lower() in CAPTURE_SUFFIXES and not litter
