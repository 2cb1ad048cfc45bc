"""`Picture`: the state of every node that some roots lead to.

Each picture is made from the one before, and shares with it all that has not changed. Nodes that keep still
are checked many at a time, so most cost only a look at what they point to.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ecs_gltf.saving.memory.forms import Form, Values, are_same
from ecs_gltf.saving.memory.graph import form_of, nodes_in, reach

_CALM = 8  # pictures in which a node must keep still, to join a batch
_FEWEST = 8  # nodes in a batch
_MOST = 128


class Image(NamedTuple):
    """One node's state."""

    node: Any
    form: Form
    values: Values
    children: Mapping[int, Any]  # the nodes among them, by `id`


class _Batch(NamedTuple):
    """Nodes of one form that are checked together."""

    form: Form
    nodes: list[Any]
    keys: tuple[int, ...]
    fingerprint: object

    @property
    def has_changed(self) -> bool:
        return self.form.fingerprint(self.nodes) != self.fingerprint


class Picture:
    """The images of all the nodes that `roots` lead to. It is never changed once it is made."""

    def __init__(self, roots: Iterable[Any], before: "Picture | None" = None) -> None:
        """`before` must be of the same roots."""
        if before and len(before.images) > 2 * before._first_size:
            before = None  # Counting cannot let go of nodes that hold each other.
        self.images: dict[int, Image] = before.images.copy() if before else {}  # by `id`, as are those below
        self._holders: dict[int, int] = before._holders.copy() if before else {}  # how many images have each
        # Those in no batch, and when each last changed.
        self._loose: dict[int, int] = before._loose.copy() if before else {}
        self._batches: list[_Batch] = []
        self._age: int = before._age + 1 if before else 0
        if before:
            self._update(before)
        else:
            self._hold(nodes_in(roots), -_CALM)
        self._first_size: int = before._first_size if before else len(self.images)
        self._batch_the_calm()

    def _update(self, before: "Picture") -> None:
        for batch in before._batches:
            self._keep(batch, is_whole=not batch.has_changed)
        gained = []
        lost: list[int] = []
        for key in self._loose:
            node, form, old, children = self.images[key]
            if not are_same(values := form.read(node, old), old):
                image = self.images[key] = _image(node, form, values)
                self._loose[key] = self._age
                gained.append({new: image.children[new] for new in image.children.keys() - children.keys()})
                lost += children.keys() - image.children.keys()
        for nodes in gained:
            self._hold(nodes, self._age + 2 - _CALM)  # What lasts for two pictures seldom changes.
        if batched := self._let_go(lost):
            batches, self._batches = self._batches, []
            for batch in batches:
                self._keep(batch, is_whole=batched.isdisjoint(batch.keys))

    def _keep(self, batch: _Batch, *, is_whole: bool) -> None:
        if is_whole:
            self._batches.append(batch)
        else:
            self._loose.update(dict.fromkeys(filter(self.images.__contains__, batch.keys), -_CALM))

    def _hold(self, nodes: Mapping[int, Any], changed_at: int) -> None:
        """Count one more holder of some nodes, and make images of all that are new."""
        waiting = [nodes]
        while waiting:
            for key, node in waiting.pop().items():
                self._holders[key] = self._holders.get(key, 0) + 1
                if key not in self.images:
                    form = form_of(node)
                    image = self.images[key] = _image(node, form, form.read(node))
                    self._loose[key] = changed_at
                    waiting.append(image.children)

    def _let_go(self, keys: list[int]) -> set[int]:
        """Count one holder fewer of some nodes. Drop those with none, and return any that were batched."""
        batched = set()
        for key in keys:
            self._holders[key] -= 1
            if not self._holders[key]:
                del self._holders[key]
                keys += self.images.pop(key).children
                if self._loose.pop(key, None) is None:
                    batched.add(key)
        return batched

    def _batch_the_calm(self) -> None:
        calm = defaultdict[Form, list[int]](list)
        for key, changed_at in self._loose.items():
            if changed_at + _CALM <= self._age and (image := self.images[key]).form.can_batch(image.node):
                calm[image.form].append(key)
        for form, keys in calm.items():
            for start in range(0, len(keys) - _FEWEST + 1, _MOST):
                some = tuple(keys[start : start + _MOST])
                nodes = [self.images[key].node for key in some]
                self._batches.append(_Batch(form, nodes, some, form.fingerprint(nodes)))
                for key in some:
                    del self._loose[key]

    def restore(self) -> None:
        """Write every node's state back into it."""
        changed = []
        displaced: list[Any] = []
        for image in self._suspects():
            if image.form.is_opaque:
                changed.append(image)
            elif not are_same(values := image.form.read(image.node), image.values):
                changed.append(image)
                kept = set(map(id, image.values))
                displaced += [value for value in values if id(value) not in kept]
        abandon(reach(displaced, self.images))
        for node, form, values, _ in changed:
            form.write(node, values)

    def _suspects(self) -> Iterator[Image]:
        yield from map(self.images.__getitem__, self._loose)
        for batch in self._batches:
            if batch.has_changed:
                yield from map(self.images.__getitem__, batch.keys)


def _image(node: Any, form: Form, values: Values) -> Image:
    return Image(node, form, values, {} if form.is_opaque else nodes_in(values))


def abandon(nodes: Iterable[Any]) -> None:
    """Cut off nodes that are leaving the world, so that none can reach the next owner of its rows."""
    for node in [node for node in nodes if hasattr(type(node), "_abandon")]:
        node._abandon()
