"""Tell whether stored results came from the model as it is now."""

import hashlib
from functools import cache

from replay.resources import PACKAGE


@cache
def model_digest() -> str:
    digest = hashlib.sha256()
    for package in ("arch", "sass", "engine"):
        for path in sorted((PACKAGE / package).rglob("*")):
            if path.suffix in (".py", ".toml"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
