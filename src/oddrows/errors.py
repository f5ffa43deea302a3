"""The one error that means the input or the request is at fault."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the fix."""
