"""Which entities make up a ragdoll, and what each of its bones hangs from."""

from collections.abc import Callable, Mapping

import esper

from ecs_gltf.physics.body import Body
from ecs_gltf.scene.labels import Joint, Name
from ecs_gltf.scene.transform_table import TransformTable


class Skeleton:
    """As the tree stands now. `separate` tells a rider, or anything else that was spawned onto it."""

    def __init__(
        self, root: int, table: TransformTable, bodies: Mapping[int, Body], separate: Callable[[int], bool]
    ) -> None:
        self.root, self._above = root, dict[int, int]()  # the parent of each node but the root
        for node in table.subtree(table.rows[root])[1:]:
            parent = table.parent_of(table.rows[node])
            if (
                not separate(node)
                and node not in table.despawned
                and (parent == root or parent in self._above)
            ):
                self._above[node] = parent
        self.joints = [node for node in (root, *self._above) if esper.try_component(node, Joint)]
        tagged = [joint for joint in self.joints if joint in bodies]
        self.parents = {
            bone: next((node for node in self.lineage(bone)[1:] if node in tagged), None) for bone in tagged
        }
        self.apart: set[int] = set()  # the bones whose parent is by name, and is not above them
        named = {
            esper.try_component(bone, Name) or esper.component_for_entity(bone, Joint).name: bone
            for bone in tagged
        }
        for bone in tagged:
            limit = bodies[bone].limit
            parent = (
                named.get(limit.parent) if limit and limit.parent and self.parents[bone] is None else None
            )
            if parent is not None and bone not in self.chain(parent):
                self.parents[bone] = parent
                self.apart.add(bone)
        # The largest tree leads, if there are several.
        tops = [self.chain(bone)[-1] for bone in tagged]
        ranks = {
            bone: (-tops.count(top), bool(self.apart.intersection(self.chain(bone))))
            for bone, top in zip(tagged, tops, strict=True)
        }
        self.bones = sorted(tagged, key=ranks.__getitem__)

    def lineage(self, node: int) -> list[int]:
        """A node and all above it, up to the root."""
        nodes = [node]
        while nodes[-1] in self._above:
            nodes.append(self._above[nodes[-1]])
        return nodes

    def chain(self, bone: int) -> list[int]:
        """A bone and all that it hangs from."""
        bones = [bone]
        while (parent := self.parents[bones[-1]]) is not None:
            bones.append(parent)
        return bones

    def limb(self, bone: int) -> list[int]:
        """A bone and all that hang from it."""
        return [other for other in self.bones if bone in self.chain(other)]

    def nodes_for(self, limp: Mapping[int, object]) -> list[int]:
        """All that clips must leave alone: untagged bones between and beyond limp ones keep their pose."""
        nodes = {joint: None for joint in self.joints if not limp.keys().isdisjoint(self.lineage(joint))}
        for bone in (bone for bone in limp if bone in self.parents):
            lineage, base = self.lineage(bone), None if bone in self.apart else self.parents[bone]
            if len(limp) >= len(self.bones) or base is not None:
                nodes.update(dict.fromkeys(lineage[: lineage.index(self.root if base is None else base)]))
        return list(nodes | dict.fromkeys(self.joints) if len(limp) >= len(self.bones) else nodes)
