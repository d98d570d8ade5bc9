"""Check a GPU profile for contradictions and replay its warp schedulers, with no GPU."""

from typing import TYPE_CHECKING, Any

from replay.errors import InputError, ReplayError, StoreError, UsageError

if TYPE_CHECKING:
    from replay.api import Analysis, Profile, analyze, open

__all__ = ["Analysis", "InputError", "Profile", "ReplayError", "StoreError", "UsageError", "analyze", "open"]


def __getattr__(name: str) -> Any:
    """The API loads pandas and DuckDB, which `replay --help` should not wait for."""
    if name == "__version__":
        from importlib.metadata import version

        return version("gpu-replay")
    if name in __all__:
        from replay import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
