"""Find the files that belong beside an input."""

from pathlib import Path

from replay.importers.files import InputFile


def sibling(file: InputFile, name: str) -> InputFile | None:
    """The file of this name in the same folder, also if it was compressed since."""
    for packing in ("", ".gz", ".xz", ".zst"):
        path = file.path.with_name(name + packing)
        if path.is_file():
            return InputFile(path, str(Path(file.name).with_name(path.name)))
    return None
