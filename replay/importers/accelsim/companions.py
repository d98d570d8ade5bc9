"""Pair each trace with its row in a stats file of its folder."""

from collections.abc import Callable
from pathlib import Path

from replay.errors import InputError
from replay.importers.accelsim import stats
from replay.importers.accelsim.header import kernel_name
from replay.importers.accelsim.kernel_list import launch_key
from replay.importers.files import InputFile
from replay.store.writer import PartWriter


class StatsFiles:
    """Each file is read once, however many traces it describes."""

    def __init__(self, report: Callable[[str, InputError], None]) -> None:
        self._report = report
        self._folders: dict[Path, dict[str, tuple[InputFile, stats.Row]]] = {}
        self._taken: set[Path] = set()

    def row_of(self, trace: InputFile) -> tuple[InputFile, stats.Row] | None:
        folder = trace.path.parent.resolve()
        if folder not in self._folders:
            self._folders[folder] = self._rows_beside(trace)
        found = self._folders[folder].get(launch_key(trace.path).name)
        if found:
            self._taken.add(found[0].path.resolve())
        return found

    def is_taken(self, file: InputFile) -> bool:
        """Whether it went with a trace, or was reported as damaged."""
        return file.path.resolve() in self._taken

    def _rows_beside(self, trace: InputFile) -> dict[str, tuple[InputFile, stats.Row]]:
        rows = {}
        for path in stats.files_in(trace.path.parent):
            file = trace.beside(path.name)
            try:
                if stats.recognizes(file):
                    rows.update({row.trace: (file, row) for row in stats.rows_of(file)})
            except InputError as error:
                self._taken.add(path.resolve())
                self._report(file.name, error)
        return rows


def read_with_stats(read: Callable[[PartWriter], None], trace: InputFile, row: stats.Row, out: PartWriter) -> None:
    read(out)
    if row.name == kernel_name(trace.head_text):
        stats.write_counters(row, out.first_kernel_id, out)
    else:
        out.note("The stats file beside it names another kernel for this trace, so its counts were left out.")
