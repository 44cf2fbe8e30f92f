"""Who is told how a study is getting on."""


class Progress:
    """Work is counted in sweeps of a candidate's grid over one split. This listener ignores it."""

    def expect(self, costs: dict[str, float], sweeps: float) -> None:
        """Each piece of work's rough cost for a sweep, and how many sweeps each will make."""

    def advance(self, name: str, sweeps: float) -> None: ...

    def finish(self, name: str) -> None: ...
