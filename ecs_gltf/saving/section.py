"""`Section`: the interface through which a feature takes part in saved games and checksums."""

from collections.abc import Iterable
from typing import Any, ClassVar

from ecs_gltf.saving.file.reader import Reader
from ecs_gltf.saving.file.writer import Writer


class Section:
    """One feature's state. A snapshot needs nothing of it, since that copies all the feature's resources."""

    name: ClassVar[str]  # its key in a file, and in a checksum
    saves: ClassVar[tuple[type, ...]] = ()  # the resources whose state it writes
    derives: ClassVar[
        tuple[type, ...]
    ] = ()  # and those that are built again from components, or settle again

    def write(self, writer: Writer) -> Any:
        """Return the feature's state as JSON, without changing it."""
        raise NotImplementedError

    def read(self, data: Any, reader: Reader) -> None:
        """Take the state that `write` gave. The sections that were registered earlier have taken theirs."""
        raise NotImplementedError

    def finish(self, data: Any, reader: Reader) -> None:
        """Complete the state, once all sections have read theirs and what had been despawned is gone."""

    def essence(self) -> Iterable[Any]:
        """Yield the arrays and numbers that the checksum is of: no caches, which a query might fill."""
        return ()

    def capture(self) -> Any:
        """Return what a snapshot needs besides the feature's resources."""

    def restoring(self, captured: Any) -> None:
        """Get ready for a restore, or raise `ValueError` if it cannot be done."""

    def restored(self, captured: Any) -> None:
        """Act on what `capture` returned, now that the resources are as they were then."""
