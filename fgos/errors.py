"""The exceptions that stand for a mistake the user can mend."""


class FGOSError(Exception):
    """Bad input or a missing prerequisite. The message names the cause and the fix."""


class Refused(FGOSError):
    """An edit that makes no sense, such as a cut that misses. Nothing failed or was lost."""


class TooLarge(FGOSError):
    """A picture with more pixels than may be decoded."""
