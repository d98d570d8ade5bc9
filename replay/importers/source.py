"""The unit of import."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from replay.importers.files import InputFile
from replay.store.writer import PartWriter


@dataclass(frozen=True)
class Source:
    """What is imported as a whole, or not at all."""

    name: str
    files: tuple[InputFile, ...]
    read: Callable[[PartWriter], None]

    def digest(self) -> str:
        """Tells an input that was imported before: the same name with the same content."""
        parts = [self.name, *(file.digest() for file in self.files)]
        return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()
