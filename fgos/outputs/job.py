"""``fgos.Job``: a stored job that also writes the files that people read."""

from functools import cached_property

from ..job.job import StoredJob
from .writer import Writer


class Job(StoredJob):
    @cached_property
    def writer(self) -> Writer:
        return Writer(self)

    def refresh(self) -> list[str]:
        """Write the masks, pictures, tables and report that are out of date. Returns warnings."""
        self.check_writable()
        problems = self.writer.write_all()
        warnings, unwritten = self.writer.write_tables()
        return problems + warnings + unwritten
