"""Files whose meaning depends on which others are given. They are held back until all are known."""

from collections.abc import Callable
from functools import partial

from replay.errors import InputError
from replay.importers.accelsim import companions, stats
from replay.importers.accelsim.header import is_trace
from replay.importers.amd import machines, runs
from replay.importers.files import InputFile
from replay.importers.source import Source


class RelatedFiles:
    """A file's place is where its source stands among the others."""

    def __init__(self, report: Callable[[str, InputError], None]) -> None:
        self.ignored: list[str] = []
        self._report = report
        self._stats_files = companions.StatsFiles(report)
        self._places: dict[InputFile, int] = {}
        self._dispatch_tables: list[InputFile] = []
        self._stats: list[InputFile] = []
        self._machines: dict[InputFile, bool] = {}  # whether each was found in a folder

    def __len__(self) -> int:
        return len(self._places)

    def hold(self, file: InputFile, place: int, *, in_folder: bool) -> bool:
        """False if the file is of no such kind."""
        if machines.recognizes(file):
            self._machines[file] = in_folder
            return True
        for recognizes, held in ((runs.recognizes, self._dispatch_tables), (stats.recognizes, self._stats)):
            if recognizes(file):
                held.append(file)
                self._places[file] = place
                return True
        return False

    def completed(self, source: Source) -> Source:
        """An Accel-Sim trace gains its row of a stats file."""
        (file,) = source.files
        if not is_trace(file.head_text) or not (found := self._stats_files.row_of(file)):
            return source
        stats_file, row = found
        return Source(source.name, (file, stats_file), partial(companions.read_with_stats, source.read, file, row))

    def sources(self) -> list[tuple[int, Source]]:
        """Each with its place, in the order in which they were named."""
        by_first = {run.first: Source(run.name, run.files, run.read) for run in runs.group(self._dispatch_tables)}
        for file in self._stats:
            if not self._stats_files.is_taken(file):
                by_first[file] = Source(file.name, (file,), partial(stats.read, file))
        used = {file.path.resolve() for source in by_first.values() for file in source.files}
        for file, in_folder in self._machines.items():
            if file.path.resolve() in used:
                continue
            if in_folder:
                self.ignored.append(file.name)
            else:
                advice = "Give the counter file beside it, or their folder."
                self._report(file.name, InputError(f"It describes a machine and holds no dispatch. {advice}"))
        return [(place, by_first[file]) for file, place in self._places.items() if file in by_first]
