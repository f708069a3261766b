"""All of a model's code, lifted as it is asked for."""

from __future__ import annotations

from selective.catalog.release import Release
from selective.core.bytecode import Contents, Function
from selective.graph.lifting.calls import Unliftable
from selective.graph.lifting.lifter import Lifted, lift


class LiftedCode:
    """A model's functions, each lifted once, so that all who ask speak of the same nodes."""

    def __init__(self, contents: Contents, release: Release) -> None:
        self.contents, self.release = contents, release
        self._lifted: dict[Function, Lifted | Unliftable] = {}

    def of(self, function: Function) -> Lifted:
        """Raises `Unliftable`."""
        if function not in self._lifted:
            try:
                self._lifted[function] = lift(function, self.contents, self.release)
            except Unliftable as reason:
                self._lifted[function] = reason
        if isinstance(lifted := self._lifted[function], Unliftable):
            raise lifted
        return lifted
