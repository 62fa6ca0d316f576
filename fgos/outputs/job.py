"""``fgos.Job``: a stored job that also keeps overlapping views in step, and writes their files."""

from functools import cached_property
from typing import Any

from ..job.job import StoredJob
from ..job.results import Result
from ..site import rejections
from .writer import Writer


class Job(StoredJob):
    @cached_property
    def writer(self) -> Writer:
        return Writer(self)

    def edit(self, name: str, kind: str, /, *arguments: Any, **fields: Any) -> Result:
        """A crack that is rejected or restored is so in its other photographs too."""
        result = super().edit(name, kind, *arguments, **fields)
        rejections.follow(self, name, result.edits[-1])
        return result

    def undo(self, name: str, edit_id: str | None = None, expect: str | None = None) -> Result:
        before = self[name].edits
        result = super().undo(name, edit_id, expect)
        for edit in before:
            if edit not in result.edits:
                rejections.follow_undo(self, edit)
        return result

    def redo(self, name: str, edit_id: str, expect: str | None = None) -> Result:
        result = super().redo(name, edit_id, expect)
        rejections.follow(self, name, next(e for e in result.edits if e["id"] == edit_id))
        return result

    def refresh(self) -> list[str]:
        """Write the masks, pictures, tables and report that are out of date. Returns warnings."""
        self.check_writable()
        problems = self.writer.write_all()
        tables = self.writer.write_tables()
        return problems + tables.warnings + tables.unwritten
