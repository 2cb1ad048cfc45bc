"""Decides, from its place in the tree, what moves a body, what it can touch, and what it hangs from."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.physics import bodies as kinds
from ecs_gltf.kernels.physics.bodies import BONE, CONTROLLER, DYNAMIC, GHOST, INTANGIBLE, KINEMATIC, STATIC
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.collision.groups import usual_groups
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.scene.prefab.labels import Joint
from ecs_gltf.scene.storage.storage import Storage


class Limp(NamedTuple):
    """A bone that a ragdoll has given to physics."""

    ragdoll: int
    parent: int | None  # the bone that it hangs from
    apart: Doubles | None  # see `Body.apart`


@dataclass
class BodyOverrides:
    """The changes that ragdolls make to how bodies are built, by entity."""

    limp: dict[int, Limp] = field(default_factory=dict)
    hulls: dict[int, bool] = field(default_factory=dict)  # around limp bones: True if off, False if a ghost
    followers: dict[int, int] = field(default_factory=dict)  # by fallen root: the top bone it follows


class _Ancestry(NamedTuple):
    """What a node and those above it mean for the bodies below."""

    depth: int = 0
    body: Body | None = None  # the nearest that is present
    held: bool = False  # by a joint, or by `World.attach`
    intangible: bool = False
    character: int | None = None  # the nearest entity with a Ragdoll
    follows: bool = False  # It goes along with a fallen body.
    outer: Body | None = None  # the one before `body`, if that is a prop that stands here for its root


def classify(
    bodies: Collection[Body], storage: Storage, table: BodyTable, overrides: BodyOverrides
) -> list[Body]:
    """Set the motion, layer and tie of bodies whose `present` is known, and clear it if they have no shape.

    Return the bodies to be built with them: dynamic ones that they are tied to, and shapeless ones above.
    """
    roles = _Roles(storage, table, overrides)
    roles.assign(bodies)
    # A RigidBody with no Collider is a body only while some collider below is welded to it.
    carriers = {body.tie for body in bodies if body.welded and body.present}
    shapeless = (body for body in bodies if body.present and not body.collider and not body.rigid.independent)
    if empty := [body for body in shapeless if body not in carriers]:
        for body in empty:
            body.present = False
        _Roles(storage, table, overrides).assign(bodies)
    return roles.shapeless + [body.tie for body in bodies if body.present and body.tie and body.tie.dynamic]


class _Roles:
    """One pass of classification, which caches each node's ancestry."""

    def __init__(self, storage: Storage, table: BodyTable, overrides: BodyOverrides) -> None:
        self._transforms = storage.transforms
        self._components = storage.journal.entities
        self._table = table
        self._overrides = overrides
        self._ancestries = {NONE: _Ancestry()}
        self.shapeless: list[Body] = []  # bodies above, which may be waiting for a collider

    def assign(self, bodies: Iterable[Body]) -> None:
        parents = {body: self._above(body.node) for body in bodies}

        def visit(body: Body) -> None:
            if above := parents.pop(body, None):
                parent = above.outer if above.body is body else above.body
                if body.is_satellite and not body.is_trigger:
                    visit(main := self._table.by_entity[body.entity])
                    _follow_main(body, main)
                    return
                if parent:
                    visit(parent)
                self._assign(body, parent, above)

        for body in sorted(parents, key=lambda body: parents[body].depth):
            visit(body)

    def _above(self, node: int) -> _Ancestry:
        """Return the ancestry of a node's parent."""
        links = self._transforms.links
        unknown = []
        while (node := links.item(node, PARENT)) not in self._ancestries:
            unknown.append(node)
        found = self._ancestries[node]
        for node in reversed(unknown):
            entity = self._transforms.entities[node]
            components = self._components.get(entity, ())
            body = self._table.by_entity.get(entity)
            if body and not body.collider and not body.present:
                self.shapeless.append(body)
            present = body if body and body.present else None
            prop = None if present else self._table.props.get(entity)
            if prop and not (prop.is_loose and node in self._transforms.ancestors(prop.node)):
                prop = None
            found = self._ancestries[node] = _Ancestry(
                found.depth + 1,
                present or prop or found.body,
                found.held or Joint in components or entity in self._table.carried,
                found.intangible or not self._table.carried.get(entity, True),
                entity if Ragdoll in components else found.character,
                found.follows or entity in self._overrides.followers,
                found.body if prop and prop is not found.body else found.outer,
            )
        return found

    def _assign(self, body: Body, parent: Body | None, above: _Ancestry) -> None:
        entity = body.entity
        carried = self._table.carried
        is_character = Ragdoll in self._components[entity]
        is_bone = body.traits & BONE
        limp = self._overrides.limp.get(entity) if is_bone and not body.refused else None
        intangible = not limp and (above.intangible or not carried.get(entity, True))
        held = (above.held and not body.rigid.independent) or entity in carried
        falls = body.rigid.motion == "dynamic" and not body.refused
        body.depth = max(above.depth, parent.depth + 1 if parent else 0)
        body.traits = body.traits & ~INTANGIBLE | INTANGIBLE * intangible
        body.ragdoll = limp.ragdoll if limp else None
        body.owner = above.character if is_bone and not is_character and above.character else entity
        body.tie = body.apart = None
        body.welded = False
        body.motion = DYNAMIC
        if body.is_trigger:
            body.motion = KINEMATIC
            body.layer = kinds.TRIGGER
            return
        if limp and parent and parent.ragdoll == limp.ragdoll:
            body.tie = parent
        elif limp:
            tie = self._table.by_entity.get(limp.parent or NONE)
            body.tie = tie if tie and tie.present else None
            body.apart = limp.apart if body.tie else None
        elif is_bone or intangible or body.refused:
            body.motion = KINEMATIC
        elif falls and (body.limit or not held):
            body.tie = parent if body.limit else None
        elif parent and parent.dynamic:
            body.tie = parent
            body.welded = True
        elif held or body.was_moved or body.rigid.motion == "kinematic":
            body.motion = KINEMATIC
        else:
            body.motion = STATIC

        if body.collider and not body.collider.groups and not body.traits & (BONE | CONTROLLER):
            body.groups = usual_groups(character=False, dynamic=falls or body.dynamic)
        hulls = self._overrides.hulls
        borne = parent and (parent.dynamic or (parent.layer == GHOST and parent.entity not in hulls))
        if body.dynamic:
            body.layer = kinds.PROP
        elif borne or intangible or above.follows or entity in hulls:
            body.layer = GHOST
        else:
            body.layer = (
                kinds.CHARACTER if body.traits & (BONE | CONTROLLER) or is_character else kinds.SCENERY
            )


def _follow_main(satellite: Body, main: Body) -> None:
    """Give a solid satellite the role of its entity's main body, to which it is welded if that is dynamic."""
    satellite.present = satellite.present and main.present
    satellite.depth = main.depth + 1
    satellite.traits = main.traits
    satellite.ragdoll = main.ragdoll
    satellite.owner = main.owner
    satellite.motion = main.motion
    satellite.layer = main.layer
    satellite.welded = main.dynamic
    satellite.tie = main if main.dynamic else None
    if satellite.collider and not satellite.collider.groups:
        satellite.groups = usual_groups(
            character=bool(main.traits & (BONE | CONTROLLER)), dynamic=main.dynamic
        )


def group_by_ties(bodies: Iterable[Body]) -> list[list[Body]]:
    """Sort dynamic bodies into the trees that their ties make, each with its parents first."""
    trees: dict[Body, list[Body]] = {}  # by each of their members
    for body in sorted(bodies, key=lambda body: (body.depth, body.entity)):
        waiting: list[Body] = []
        link: Body | None = body
        while link and link.dynamic and link not in trees:
            waiting.append(link)
            if link.tie in waiting:  # Reparenting a limp skeleton can close a ring.
                link.tie = link.apart = None
                link.welded = False
            link = link.tie
        tree = trees[link] if link and link.dynamic else []
        for member in reversed(waiting):
            if member.tie:
                member.depth = max(member.depth, member.tie.depth + 1)
            tree.append(member)
            trees[member] = tree
    return [tree for body, tree in trees.items() if body is tree[0]]
