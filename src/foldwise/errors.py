"""The two ways in which foldwise stops on purpose."""


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class Cancelled(BaseException):
    """Work was told to stop. Like `KeyboardInterrupt`, it passes through `except Exception`."""
