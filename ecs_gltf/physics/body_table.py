"""Keeps a row and a `Body` for each collider, and notes which need building."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
from ecs_gltf.asset.physics.parts import split_by_properties
from ecs_gltf.kernels.physics import bodies as columns
from ecs_gltf.kernels.physics.bodies import BONE, CENTRE, CONTROLLER, IGNORED_BY_QUERIES, VELOCITY, Bodies
from ecs_gltf.kernels.physics.morton_tree import morton_codes, refit
from ecs_gltf.kernels.physics.proximity import fill_leaves
from ecs_gltf.kernels.physics.tracking import catch_up
from ecs_gltf.kernels.scene.hierarchy import ROTATION
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.character.controller import CharacterController
from ecs_gltf.physics.collision.broad_phase import BroadPhase
from ecs_gltf.physics.collision.fitting import fitted
from ecs_gltf.physics.collision.groups import Groups
from ecs_gltf.physics.collision.shape_table import ShapeTable
from ecs_gltf.physics.collision.solid import Solid
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.prefab.labels import is_bone
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.pool import Pool, power_of_two
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting

_STATIC = RigidBody("static")
_KINEMATIC = RigidBody("kinematic")


def rows_of(bodies: Sequence[Body]) -> Ints:
    return np.array([body.row for body in bodies], np.int32)


def _morton_order(points: Floats) -> Array:
    """Return an order of `(N, 4)` points in which neighbours are mostly neighbours in space."""
    codes = np.empty(len(points), np.int64)
    morton_codes(points, codes)
    return codes.argsort(kind="stable")


class BodyTable(Store):
    """The store of physics components: a `Body` for each collider, and the columns that kernels read."""

    kinds = (Collider, RigidBody, JointLimit, CharacterController)

    def __init__(self, storage: Storage, instances: Instances, leaving: Callable[[list[Body]], None]) -> None:
        """Make an empty table. `leaving` is called with bodies just before they are removed."""
        self._storage = storage
        self._instances = instances
        self._leaving = leaving
        self.pool = Pool(
            columns.BODY,
            ("f4", (columns.STATE_VECTORS, 4)),
            ("f4", (columns.MARKS, 4)),
            ("f4", (columns.TRAIL, 3, 4)),
            ("i4", (2,)),  # for what kernels list
            ("i4", (4,)),  # the broad phase's `places`
        )
        self.shapes = ShapeTable()
        self.broad_phase = BroadPhase(self.pool, self.shapes, storage.transforms)
        self.groups = Groups()
        self.by_entity: dict[int, Body] = {}
        self.satellites: dict[int, list[Body]] = {}  # by entity
        self.triggers: dict[Body, None] = {}  # those of them
        self.by_row: dict[int, Body] = {}
        # Entities that `World.attach` placed, until they get another parent, and whether each is solid.
        self.carried: dict[int, bool] = {}
        # Props that have been let go. They pass through characters until clear, or would stick in a hand.
        self.dropped: dict[int, None] = {}
        self.fastened: dict[object, int] = {}  # by constraint: the row of a dynamic body that it holds still
        self.props: dict[int, Body] = {}  # by root: the loose body that its instance was last seen to be
        self.stale: dict[int, None] = {}  # entities at and below which bodies must be built anew

    @property
    def data(self) -> Array:
        """The records of all the rows that have been used."""
        return self.pool.data[: self.pool.end]

    @property
    def columns(self) -> Bodies:
        records, state, marks, trail, _, _ = self.pool.columns
        return Bodies(records, state, marks, trail, self.shapes.columns)

    def listed(self, kernel: Callable[..., int], *arguments: object) -> Ints:
        """Return the `(N, 2)` integers that `kernel(columns, *arguments, out)` lists. It may run twice."""
        found = self.pool.columns[4]
        while (count := kernel(self.columns, *arguments, found)) > len(found):
            found = np.empty((count, 2), np.int32)
        return found[:count].copy()

    def tree_over(self, rows: Ints, seconds: float) -> tuple[Floats, Ints]:
        """Return a BVH over the boxes that bodies may reach in `seconds`, and the row of each leaf."""
        leaves = rows[_morton_order(self.pool.columns[2][rows, CENTRE])] if len(rows) > 4 else rows
        tree = np.empty((2 * power_of_two(len(rows)), 2, 4), np.float32)
        fill_leaves(self.columns, leaves, float(seconds), tree)
        refit(tree)
        return tree, leaves

    def catch_up(self, rows: Ints) -> None:
        """Bring the `state` rows of any parked bones among `rows` up to date."""
        catch_up(self.columns, rows, self._storage.transforms.nodes.world)

    def read(self, rows: Ints, pair: int) -> Doubles:
        """Return the `state` vectors `pair` and `pair + 1`: `(N, 6)` for VELOCITY, else `(N, 7)` poses."""
        self.catch_up(rows)
        both = self.pool.columns[1][rows, pair : pair + 2].astype(np.float64)
        return np.concatenate([both[:, 0, :3], both[:, 1, : 3 if pair == VELOCITY else 4]], axis=1)

    def write(self, rows: Ints, pair: int, values: Array) -> None:
        """Store `(N, 7)` poses or `(N, 6)` velocities in a pair of `state` vectors."""
        self.catch_up(rows)
        state = self.pool.columns[1]
        state[rows, pair, :3] = values[:, :3]
        state[rows, pair + 1, : values.shape[1] - 3] = values[:, 3:]

    def give_solid(self, body: Body, solid: Solid | None) -> int:
        """Replace a body's solid, and return the solid's first row in the shape table."""
        first = self.shapes.acquire(solid) if solid else 0
        if body.solid:
            self.shapes.release(body.solid)
        body.solid = solid
        return first

    def bodies_of(self, entities: Collection[int]) -> list[Body]:
        """Return the main bodies of entities, and then their satellites."""
        mains = [self.by_entity[entity] for entity in keys_in(self.by_entity, entities)]
        return mains + [
            body for entity in keys_in(self.satellites, entities) for body in self.satellites[entity]
        ]

    def update(self, entity: int, components: Components) -> None:
        whole = components.get(Collider)
        rigid = components.get(RigidBody, _STATIC)
        pieces = split_by_properties(whole) if whole and whole.parts else [whole] if whole else []
        collider = next((piece for piece in pieces if not piece.trigger), None)
        others = [piece for piece in pieces if piece is not collider]
        traits = BONE * is_bone(components)
        if controller := components.get(CharacterController):
            traits |= CONTROLLER | IGNORED_BY_QUERIES * (Collider not in components and Ragdoll in components)
            collider = collider or controller._collider()
            rigid = _KINEMATIC
        elif not collider and (
            traits or (others and not rigid.independent and not self._instances.is_root(entity))
        ):
            rigid = _STATIC  # Its mass is no reason for the colliders below a bone or a trigger to fall.
        if collider or rigid.motion == "dynamic":
            given = collider, rigid, components.get(JointLimit), traits
            self.by_entity[entity] = self._sync_body(self.by_entity.get(entity), entity, *given)
        elif entity in self.by_entity:
            self.stale[entity] = None
            self.remove_bodies([self.by_entity.pop(entity)])
        if others or entity in self.satellites:
            self._sync_satellites(entity, others, traits)

    def add_twin(self, entity: int, components: Components, twin: int) -> None:
        model = self.by_entity.get(twin)
        # One that was fitted to meshes may be fitted to others, below another root.
        if model is None or twin in self.satellites or model.collider is not model.given[0]:
            self.update(entity, components)
        else:
            settled = (
                model.given,
                model.collider,
                model.rigid,
                model.limit,
                model.traits,
                model.groups,
                model.mask,
            )
            self.by_entity[entity] = self.add_body(entity, *settled, model.rest_rotation)
            self.stale[entity] = None

    def _sync_satellites(self, entity: int, colliders: list[Collider], traits: int) -> None:
        bodies = self.satellites.setdefault(entity, [])
        if surplus := bodies[len(colliders) :]:
            self.stale[entity] = None
            del bodies[len(colliders) :]
            self.remove_bodies(surplus)
        for at, collider in enumerate(colliders):
            known = bodies[at] if at < len(bodies) else None
            body = self._sync_body(known, entity, collider, _STATIC, None, 0 if collider.trigger else traits)
            body.is_satellite = True
            bodies[at : at + 1] = [body]
            self.triggers.pop(body, None)
            if collider.trigger:
                self.triggers[body] = None
        if not bodies:
            del self.satellites[entity]

    def _sync_body(
        self,
        body: Body | None,
        entity: int,
        collider: Collider | None,
        rigid: RigidBody,
        limit: JointLimit | None,
        traits: int,
    ) -> Body:
        """Change one of an entity's bodies to agree with its components, or make it, and return it."""
        given = collider, rigid, limit, traits
        if body and body.given == given:
            return body
        bits = 0, 0
        if collider:
            with rejecting(entity, Collider if Collider in self._components(entity) else CharacterController):
                collider = fitted(self._storage, entity, collider)
                bits = self.groups.of(
                    collider, bool(traits), rigid.motion == "dynamic", lambda: self._colliders_except(body)
                )
        self.stale[entity] = None
        was_jointed = body is not None and (body.limit is not None or bool(body.traits & BONE))
        if body is None:
            body = self.add_body(entity, given, collider, rigid, limit, traits, *bits)
        else:
            body.given = given
            body.collider = collider
            body.rigid = rigid
            body.limit = limit
            body.traits = traits
            body.groups, body.mask = bits
            body.refused = False
        if (limit or traits & BONE) and not was_jointed:
            self._set_rest(body, from_file=bool(traits & BONE))
        return body

    def add_body(self, entity: int, *fields: Any) -> Body:
        """Give a row to a new body of an entity. `fields` are the rest of what `Body` takes."""
        row = self.pool.allocate()
        self.by_row[row] = body = Body(entity, self._storage.transforms.rows[entity], row, *fields)
        return body

    def refit(self, entity: int) -> None:
        """Fit an entity's collider again, if it was fitted to meshes, which may have changed."""
        for body in self.bodies_of([entity]):
            if body.collider is not body.given[0]:
                body.given = (None,)
                self.update(entity, self._components(entity))

    def _components(self, entity: int) -> Components:
        return self._storage.journal.entities[entity]

    def _colliders_except(self, body: Body | None) -> Iterator[Collider]:
        return (other.collider for other in self.by_row.values() if other.collider and other is not body)

    def _set_rest(self, body: Body, *, from_file: bool) -> None:
        """Set a body's rest rotation to its node's current one, or with `from_file`, its file's, if any."""
        rest = self._instances.rest_transform_of(body.entity) if from_file else None
        local = self._storage.transforms.local[body.node] if rest is None else rest
        body.rest_rotation = tuple(local[ROTATION].tolist())

    def reparented(self, entity: int) -> None:
        self.carried.pop(entity, None)
        if self.by_row:
            self.stale[entity] = None
        if body := self.by_entity.get(entity):
            self._set_rest(body, from_file=False)

    def retire(self, entities: Sequence[int]) -> None:
        self.remove_bodies(self.bodies_of(entities))
        for known in (self.by_entity, self.satellites):
            for entity in keys_in(known, entities):
                del known[entity]

    def remove_bodies(self, bodies: list[Body]) -> None:
        """Take bodies out of the simulation, and free their rows."""
        if bodies:
            self._leaving(bodies)
            rows = rows_of(bodies)
            self.broad_phase.unlist(rows)
            self.pool.data[rows] = 0
            self.pool.columns[1][rows] = 0
        for body in bodies:
            self.give_solid(body, None)
            self.pool.free(body.row)
            body.present = False
            self.triggers.pop(body, None)
            del self.by_row[body.row]

    def release(self, entities: Sequence[int]) -> None:
        for table in (self.carried, self.dropped, self.props, self.stale):
            for entity in keys_in(table, entities):
                del table[entity]
