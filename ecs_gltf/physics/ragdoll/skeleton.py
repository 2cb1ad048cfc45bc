"""Which entities make up a ragdoll, and what each of its bones hangs from."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from ecs_gltf.asset.modifiers.springs import SpringBone
from ecs_gltf.kernels.physics.bodies import BONE
from ecs_gltf.kernels.scene.hierarchy import PARENT
from ecs_gltf.physics.body import Body
from ecs_gltf.scene.prefab.labels import Joint, Name
from ecs_gltf.scene.storage.storage import Storage


class Skeleton:
    """A snapshot of a ragdoll's bones and their parents, taken from the transform tree.

    `separate` returns True for a node that was spawned onto the model, such as a rider, which is left out.
    """

    def __init__(
        self, root: int, storage: Storage, bodies: Mapping[int, Body], separate: Callable[[int], bool]
    ) -> None:
        table = storage.transforms
        components = storage.journal.entities
        self.root = root
        self.lineages = {root: [root]}  # each node and all above it, up to the root; parents first
        for node in table.subtree(table.rows[root])[1:]:
            parent = table.entities[table.links.item(table.rows[node], PARENT)]
            if parent in self.lineages and node not in table.despawned and not separate(node):
                self.lineages[node] = [node, *self.lineages[parent]]
        self.joints = [node for node in self.lineages if Joint in components.get(node, ())]
        self._springs = {node for node in self.lineages if SpringBone in components.get(node, ())}
        self.parents: dict[int, int | None] = {}
        for bone in self.joints:
            if bone in bodies and bodies[bone].traits & BONE:
                self.parents[bone] = next(filter(self.parents.__contains__, self.lineages[bone]), None)
        self.apart: set[int] = set()  # the bones whose parent is by name, and is not above them
        self.bones = list(self.parents)
        if len(tops := [bone for bone in self.bones if self.parents[bone] is None]) < 2:
            return
        named = {components[bone].get(Name) or components[bone][Joint].name: bone for bone in self.bones}
        for bone in tops:
            limit = bodies[bone].limit
            wanted = named.get(limit.parent) if limit and limit.parent else None
            if wanted is not None and bone not in self.chain(wanted):
                self.parents[bone] = wanted
                self.apart.add(bone)
        # The largest tree comes first, if there are several.
        sizes = Counter(self.chain(bone)[-1] for bone in self.bones)
        self.bones.sort(
            key=lambda bone: (-sizes[self.chain(bone)[-1]], not self.apart.isdisjoint(self.chain(bone)))
        )

    def chain(self, bone: int) -> list[int]:
        """Return a bone and all the bones that it hangs from, nearest first."""
        bones = [bone]
        while (parent := self.parents[bones[-1]]) is not None:
            bones.append(parent)
        return bones

    def limb(self, bone: int) -> list[int]:
        """Return a bone and all the bones that hang from it."""
        return [other for other in self.bones if bone in self.chain(other)]

    def above_bones(self) -> set[int]:
        """Return the bones and all the nodes above them, up to the root."""
        return set().union(*map(self.lineages.__getitem__, self.bones))

    def nodes_for(self, limp: Collection[int]) -> set[int]:
        """Return the nodes that clips must not write: the `limp` bones, and joints that do not swing."""
        stiff = [joint for joint in self.joints if self._springs.isdisjoint(self.lineages[joint])]
        if len(limp) >= len(self.bones):
            return self.above_bones() - {self.root} | set(stiff)
        nodes = {joint for joint in stiff if any(node in limp for node in self.lineages[joint])}
        nodes.update(filter(limp.__contains__, self.bones))
        for bone in limp:
            if (base := self.parents.get(bone)) is not None and bone not in self.apart:
                nodes.update(self.lineages[bone][: self.lineages[bone].index(base)])
        return nodes
