"""Find the files that belong beside an input."""

from replay.importers.files import PACKINGS, InputFile


def sibling(file: InputFile, name: str) -> InputFile | None:
    """The file of this name in the same folder, also if it was compressed since."""
    candidates = (file.beside(name + packing) for packing in sorted(PACKINGS))
    return next((found for found in candidates if found.path.is_file()), None)
