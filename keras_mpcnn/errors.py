"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Something that the user can mend: the message names the place, the cause and the way out.

    The command line prints it without a traceback and exits with 2.
    """
