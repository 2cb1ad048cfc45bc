"""Reads the objects of an extension one by one, so that a bad one costs only itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from ecs_gltf.asset.report import AssetError
from ecs_gltf.formats.gltf.handler import Element

_Item = TypeVar("_Item")


class Items(NamedTuple):
    """A reader that reports what it leaves out under one `code`."""

    code: str

    @contextmanager
    def skipping(self, what: str, owner: Element) -> Iterator[None]:
        """Report a fault in the block as the loss of `what`, and carry on after it."""
        try:
            yield
        except AssetError as error:
            issue = error.issues[0]
            if issue.code == "too-large":
                raise
            owner.log.dropped(self.code, issue.pointer, f"{issue.message}; {what} is left out")
        except ValueError as error:
            owner.log.dropped(self.code, owner.pointer, f"{error}; {what} is left out")

    def read_table(
        self, owner: Element, key: str, what: str, read: Callable[[Element], _Item]
    ) -> list[_Item | None]:
        """Read each object of a list, with None in the place of any that is bad."""
        items: list[_Item | None] = []
        with self.skipping(f"every {what}", owner):
            if not isinstance(table := owner.get(key, []), list):
                owner.children(key)
            for index, data in enumerate(table):
                items.append(None)
                with self.skipping(
                    f"the {what}", place := Element({}, f"{owner.at(key)}/{index}", owner.log)
                ):
                    items[-1] = read(Element(data, place.pointer, owner.log))
        return items
