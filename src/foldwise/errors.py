"""The ways in which foldwise stops on purpose."""


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class NothingRan(RuntimeError):
    """Every model of a study failed or was left out. The message gives each one's cause."""

    @classmethod
    def of(cls, causes: dict[str, str]) -> NothingRan:
        return cls("\n  ".join(["No model could be scored.", *(f"{name}: {why}" for name, why in causes.items())]))


class Cancelled(BaseException):
    """Work was told to stop. Like `KeyboardInterrupt`, it passes through `except Exception`."""
