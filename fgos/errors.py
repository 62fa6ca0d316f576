"""The one exception that stands for a mistake the user can mend."""


class FGOSError(Exception):
    """Bad input or a missing prerequisite. The message names the cause and the fix."""
