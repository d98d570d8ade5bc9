"""Keep the start of a command short."""

import gc
import sys
from importlib.abc import MetaPathFinder
from typing import Any


class _NoPandas(MetaPathFinder):
    def find_spec(self, fullname: str, *_: Any, **__: Any) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(fullname)


def start_quickly() -> None:
    """Arrow loads pandas for its first array, if it can, which takes half a second. Refused once, it stops asking."""
    if "pyarrow" in sys.modules:
        return
    # Loading libraries makes many objects and no garbage.
    gc.set_threshold(100_000)
    refusal = _NoPandas()
    sys.meta_path.insert(0, refusal)
    try:
        import pyarrow as pa

        pa.array([])
    finally:
        sys.meta_path.remove(refusal)
