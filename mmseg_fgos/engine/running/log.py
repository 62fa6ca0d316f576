"""Copying this package's log records, such as the choice of scan, into the current run's log."""

import logging

from mmengine.logging import MMLogger


class _IntoRunLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Only a run's logger has a file. Asking for a logger where none exists would create one.
        if MMLogger._instance_dict and MMLogger.get_current_instance().log_file:
            MMLogger.get_current_instance().log(record.levelno, record.getMessage())


_logger = logging.getLogger("mmseg_fgos")
_logger.setLevel(logging.INFO)
_logger.addHandler(_IntoRunLog())
