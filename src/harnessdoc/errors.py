"""The one exception that is the user's to fix."""


class HarnessdocError(Exception):
    """The tool could not do its job. The message names the cause, and the exit code is 2."""
