"""The one error that reaches users."""


class UserError(Exception):
    """Something the user can put right. The command prints its message as one line and exits with 2."""


class TraceNotFoundError(UserError):
    """No trace, or more than one, has the id that was asked for."""


class TraceFileError(UserError):
    """A trace file cannot be read. The message may quote it."""
