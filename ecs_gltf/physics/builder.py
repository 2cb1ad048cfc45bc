"""Builds the bodies whose components, parents or scale have changed, in a batch before a step or a query."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.asset import affine
from ecs_gltf.asset.physics.components import DENSITY, RigidBody
from ecs_gltf.kernels.physics import bodies as kinds
from ecs_gltf.kernels.physics import constraints as kernels
from ecs_gltf.kernels.physics.bodies import BONE, BOUNDS, KINEMATIC, SCALES, TRIGGER
from ecs_gltf.kernels.physics.tracking import start_tracking
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, SCALE
from ecs_gltf.physics.backend import TIME_STEP, BodySettings, ConstraintSettings, Pair, Shape
from ecs_gltf.physics.body import Articulation, Body
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.classification import BodyOverrides, classify, group_by_ties
from ecs_gltf.physics.collision.scaling import make_solid
from ecs_gltf.physics.collision.solid import Solid, recentred
from ecs_gltf.physics.constraints.table import limit_of, settings_of
from ecs_gltf.physics.movers import velocity_along
from ecs_gltf.physics.physics_world import PhysicsWorld, isolated
from ecs_gltf.physics.poses import frames_of
from ecs_gltf.physics.settings import dynamic_settings, least_inertias, mass_of, take_welded_shapes, weld
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage

# Outside these, a world scale or a size means "hidden" or "broken", and there is no body.
_SMALLEST_SCALE = 1e-9
_LARGEST = 1e12
_MANY_RESCALES = 10
_SCALE_STEP = 1.01
_CENTRED = 1e-6  # of its reach
# Joint friction, as a share of the torque of the body's weight at its articulation's length.
_BONE_FRICTION = 0.018
_PROP_FRICTION = 0.002
_NO_SOLID = Solid((), (0, 0, 0), (0, 0, 0), 0, 0, np.zeros((3, 3)))
# A dynamic body with no shape has 1 kg, and turns as a cube of 1 m would.
_SHAPELESS = Solid((), (0, 0, 0), (0, 0, 0), 0.1, 1 / DENSITY, np.eye(3) / 6)
_FIELDS = ["entity", "node", "driven", "motion", "layer", "traits", "groups", "mask", "owner", "owner_node"]
_FIELDS += ["depth", "first_shape", "shape_count", "reach"]


class Builder:
    """Turns the table's stale entities into built bodies and articulations."""

    def __init__(self, storage: Storage, instances: Instances, world: PhysicsWorld) -> None:
        self._storage = storage
        self._transforms = storage.transforms
        self._instances = instances
        self._world = world
        self._table = world.table
        self.overrides = BodyOverrides()
        self.on_rebuild: Callable[[Collection[int]], None] | None = None  # takes the entities concerned
        self._scales: dict[Body, tuple[float, ...]] = {}  # of the bodies in this batch
        self._solids: dict[object, Solid] = {}  # cached for this batch, since a Collider is slow to hash

    def rebuild(self) -> None:
        """Build whatever is stale. The transforms must be propagated.

        What cannot be built stays where it is, and raises once, after all the rest has been built.
        """
        errors: list[Exception] = []
        while self._table.stale:
            taken: dict[Body, None] = {}
            try:
                self._take_stale(taken)
                if any(body.collider and body.layer != TRIGGER and not body.traits & BONE for body in taken):
                    self._world.start()
                followers = [body for body in taken if not (body.dynamic and body.present)]
                errors += isolated(followers, self._build_followers, self._give_up_on_body)
                trees = group_by_ties(body for body in taken if body.dynamic and body.present)
                errors += isolated(trees, self._build_trees, self._give_up_on_tree)
            except BaseException:
                self._table.stale.update(dict.fromkeys(body.entity for body in taken))
                raise
            finally:
                self._scales.clear()
                self._solids.clear()
        if errors:
            raise errors[0]

    def build_stand_in(self, entity: int) -> Body:
        """Return a new kinematic body with no shape that follows an entity. It is never built again."""
        body = self._table.add_body(entity, (), None, RigidBody("kinematic"), None, 0, 0, 0)
        body.present = True
        body.motion = KINEMATIC
        body.owner = entity
        self._build_followers([body])
        return body

    def _give_up_on_body(self, body: Body) -> str:
        body.present = False
        self._build_followers([body])
        return self._storage.describe(body.entity)

    def _give_up_on_tree(self, tree: list[Body]) -> str:
        for body in tree:
            body.refused = True
            self._table.stale[body.entity] = None
        return self._storage.describe(tree[0].entity)

    def _take_stale(self, taken: dict[Body, None]) -> None:
        """Take stale bodies, and all that they are tied to, out of the engine, and give them their roles."""
        table = self._table
        while table.stale:
            while bodies := [body for body in self._bodies_below(table.stale) if body not in taken]:
                taken.update(dict.fromkeys(bodies))
                table.stale.clear()
                self._world.withdraw(bodies)
                self._measure(bodies)
                for body in bodies:
                    for root in self._instances.roots_made_only_of(body.entity) if body.is_loose else ():
                        table.props[root] = body
                        table.stale[root] = None
            involved = classify(taken, self._storage, table, self.overrides)
            table.stale = dict.fromkeys(body.entity for body in involved if body not in taken)

    def _bodies_below(self, entities: Iterable[int]) -> list[Body]:
        transforms = self._transforms
        below: dict[int, None] = {}
        for entity in entities:
            if entity not in below and entity in transforms.rows:
                below.update(dict.fromkeys(transforms.subtree(transforms.rows[entity])))
        if self.on_rebuild:
            self.on_rebuild(below)
        return self._table.bodies_of(below)

    def _measure(self, bodies: list[Body]) -> None:
        """Record in `_scales` the world scale to make each body's shapes for, and set its `present`."""
        matrices = self._transforms.nodes.world[[body.node for body in bodies]]
        scales = frames_of(matrices)[:, SCALE, :3]
        usable = (abs(scales) > _SMALLEST_SCALE).all(axis=1) & (abs(matrices) < _LARGEST).all(axis=(1, 2))
        scales[~usable] = 1
        # Rounding takes out float noise, so that instances share their solids.
        unit = 10 ** np.floor(np.log10(abs(scales)))
        rounded = ((scales / unit).round(4) * unit).tolist()
        for body, scale, present in zip(bodies, rounded, np.ravel(usable).tolist(), strict=True):
            if body.rescales >= _MANY_RESCALES:  # Quantize a scale that keeps changing, to reuse solids.
                scale = [math.copysign(_SCALE_STEP ** round(math.log(abs(x), _SCALE_STEP)), x) for x in scale]
            self._scales[body] = tuple(scale) if present else (0, 0, 0)
            is_off = self.overrides.hulls.get(body.entity) and not body.is_trigger
            body.present = present and not is_off
            collider = body.collider if body.present and body.rigid.motion == "dynamic" else None
            if collider and (collider.mesh or collider.parts):
                body.present = bool(
                    make_solid(collider, tuple(scale), concave=collider.shape != "mesh").reach < _LARGEST
                )

    def _solid_of(self, body: Body) -> Solid:
        if body.collider is None or not body.present:
            return _NO_SOLID
        if body.dynamic and any(part.shape == "plane" for part in body.collider.parts or [body.collider]):
            raise ValueError("a plane has no end, so it cannot be part of a dynamic body: use a flat box")
        concave = not body.dynamic and body.layer != TRIGGER
        key = id(body.collider), self._scales[body], concave
        if (solid := self._solids.get(key)) is None:
            solid = self._solids[key] = make_solid(body.collider, key[1], concave=concave)
        return solid

    def _fill_rows(self, bodies: list[Body], solids: Sequence[Solid]) -> Ints:
        """Give bodies their solids and their columns, and return their rows."""
        table = self._table
        nodes = self._transforms.rows
        rows = rows_of(bodies)
        values = [
            (
                *(body.entity, body.node, body.node, body.motion if body.present else KINEMATIC),
                *(body.layer, body.traits),
                *(body.groups, body.mask, body.owner, nodes[body.owner], body.depth),
                *(table.give_solid(body, solid), len(solid.parts), solid.reach, *solid.center, *solid.half),
            )
            for body, solid in zip(bodies, solids, strict=True)
        ]
        numbers = np.array(values)
        records = np.zeros(len(rows), kinds.BODY)
        for name, column in zip(_FIELDS, numbers.T, strict=False):
            records[name] = column
        records["state"] = table.pool.data["state"][rows]
        records["grounded"] = table.pool.data["grounded"][rows]
        table.pool.data[rows] = records
        table.broad_phase.unlist(rows)
        table.columns.state[rows, BOUNDS : BOUNDS + 2, :3] = numbers[:, -6:].reshape(-1, 2, 3)
        return rows

    def _build_followers(self, bodies: list[Body]) -> None:
        """Build the bodies that follow their nodes. An absent body is tracked too, in case it returns."""
        table = self._table
        rows = self._fill_rows(bodies, [*map(self._solid_of, bodies)])
        start_tracking(table.columns, rows, self._transforms.nodes, True)
        present = np.array([body.present for body in bodies])
        self._world.admit(rows[present])
        for body in bodies:
            body.falling = False
            if not body.present and not all(self._scales[body]):
                table.columns.state[body.row, SCALES : SCALES + 2] = 0

    def _build_trees(self, trees: list[list[Body]]) -> None:
        """Build trees of dynamic bodies as articulations, and add them to the world."""
        table = self._table
        bodies = [body for tree in trees for body in tree]
        solids = {body: self._solid_of(body) for body in bodies}
        masses = {body: mass_of(body, solid.volume) for body, solid in solids.items()}
        welded: dict[Body, list[Shape]] = {}
        for tree in trees:
            fallen = tree[0].ragdoll is not None and tree[0].tie is None
            if tree[0].ragdoll is None and table.pool.data["motion"][tree[0].row] == KINEMATIC:
                table.dropped[tree[0].entity] = None
            for body in tree:
                body.layer = kinds.FALLEN if fallen or tree[0].entity in table.dropped else kinds.PROP
                body.welds = ()
                if body.welded:
                    body.carrier.welds = *body.carrier.welds, body
        for body in bodies:
            if body.welds:
                solids[body], masses[body] = weld(body, solids, self._transforms)
            elif not body.collider:
                solids[body] = replace(_SHAPELESS, settings={})
                masses[body] = mass_of(body, solids[body].volume)
            if body.rigid.center_of_mass is not None and not body.welded:
                center = np.multiply(body.rigid.center_of_mass, self._scales[body]).tolist()
                if math.dist(center, solids[body].center) > _CENTRED * solids[body].reach:
                    solids[body] = recentred(solids[body], center)
            if body.welds:
                welded[body] = take_welded_shapes(body, solids[body], solids)
        rows = self._fill_rows(bodies, [*solids.values()])
        table.pool.data["mass"][rows] = [*masses.values()]
        outputs = np.transpose([*map(self._output_of, bodies)])
        for name, column in zip(("writes", "driven", "partner"), outputs, strict=True):
            table.pool.data[name][rows] = column
        self._launch(bodies)
        start_tracking(table.columns, rows, self._transforms.nodes, True)

        articulations = [*map(self._articulate, trees)]
        try:
            self._add(articulations, masses, welded)
        except BaseException:
            for articulation in articulations:
                self._world.constraints.free(articulation.constraints)
            raise
        for body in bodies:
            body.falling = body.layer == kinds.FALLEN

    def _launch(self, bodies: list[Body]) -> None:
        """Give bodies the velocities that their `RigidBody` starts them with, once."""
        for body in bodies:
            rigid = body.rigid
            if rigid._has_velocity and body.launched != (rigid.linear_velocity, rigid.angular_velocity):
                body.launched = rigid.linear_velocity, rigid.angular_velocity
                velocity = velocity_along(rigid, self._transforms.world_of(body.node).astype(np.float64))
                self._table.write(rows_of([body]), kinds.VELOCITY, velocity[None])

    def _output_of(self, body: Body) -> tuple[int, int, int]:
        """Return what `write_poses` is to write for a body, the node that it drives, and its partner node."""
        if body.welded:
            is_whole = body.carrier.entity in self._instances.roots_made_only_of(body.entity)
            return kinds.NOTHING, body.carrier.node if is_whole else body.node, NONE
        if body.tie and body.apart is not None:
            return kinds.PINNED, body.node, body.tie.node
        if body.tie:
            return kinds.ROTATION_ONLY, body.node, NONE
        if body.ragdoll is not None:
            root = self._transforms.rows.get(body.ragdoll, NONE)
            leads = self.overrides.followers.get(body.ragdoll) == body.entity
            leads = leads and root in self._transforms.ancestors(body.node)
            return kinds.POSE_AND_ROOT if leads else kinds.POSE, body.node, root
        driven = body.node
        for root in () if body.limit else self._instances.roots_made_only_of(body.entity):
            if root in self._table.by_entity and self._table.by_entity[root].present:
                break
            driven = self._transforms.rows[root]
        return kinds.POSE, driven, NONE

    def _articulate(self, tree: list[Body]) -> Articulation:
        bodies = [body for body in tree if not body.welded]
        # The top bone falls freely, whatever it is tagged with. Any other body may hang from the world.
        hangs = bool(tree[0].tie or (tree[0].limit and tree[0].ragdoll is None))
        constraints = self._world.constraints.allocate(len(bodies) - 1 + hangs)
        return Articulation(tree, bodies, rows_of(bodies), constraints, tree[0].tie)

    def _add(
        self, articulations: list[Articulation], masses: dict[Body, float], welded: dict[Body, list[Shape]]
    ) -> None:
        """Fill in the constraints of articulations, and hand them to the world."""
        jointed = (body for articulation in articulations for body in articulation.jointed)
        limits = {body: limit_of(body.limit, self._scales[body]) for body in jointed}
        if limits:
            ends, values = self._world.constraints.columns
            rows = np.concatenate([articulation.constraints for articulation in articulations])
            ends[rows] = [*map(self._ends_of, limits)]
            values[rows] = [limit.values for limit in limits.values()]
            values[rows, kernels.REST] = [*map(self._rest_rotation, limits)]
        ignored = [pair for articulation in articulations for pair in self._assemble(articulation)]
        settings: list[BodySettings] = []
        joints: list[ConstraintSettings] = []
        for articulation in articulations:
            floors = least_inertias(articulation, masses)
            settings += [
                dynamic_settings(b, masses[b], floors[b], welded.get(b, ())) for b in articulation.bodies
            ]
            for body in articulation.jointed:
                friction = (_BONE_FRICTION if body.traits & BONE else _PROP_FRICTION) * masses[body]
                joints.append(settings_of(limits[body], friction * articulation.length))
        self._world.add(articulations, settings, joints, ignored)

    def _ends_of(self, body: Body) -> tuple[int, int, int]:
        """Return the two bodies of a body's joint, and the node in whose space its rest rotation is."""
        parent = self._transforms.links.item(body.node, PARENT)
        if body.tie is None:
            return NONE, body.row, parent
        return body.tie.carrier.row, body.row, parent if body.apart is None else body.tie.node

    def _rest_rotation(self, body: Body) -> Sequence[float] | Doubles:
        if body.apart is None:
            return body.rest_rotation
        return affine.decompose(body.apart, self._transforms.local[body.node, SCALE, :3])[1]

    def _assemble(self, articulation: Articulation) -> list[Pair]:
        """Set an articulation's `length` and starting poses. Return its overlapping, unjointed row pairs."""
        table = self._table
        world = self._world
        nodes = self._transforms.nodes
        rows = articulation.rows
        arguments = table.columns, world.constraints.columns, rows, articulation.constraints
        if articulation.anchor:
            table.catch_up(rows_of([articulation.anchor]))
        # Rounded, so that instances share their settings whatever their pose.
        articulation.length = float(f"{kernels.assemble(*arguments, nodes):.2g}")
        overlapping = table.listed(kernels.find_overlapping, rows).tolist() if len(rows) > 2 else []
        if articulation.fallen and not articulation.bodies[0].falling:
            kernels.buckle(*arguments, math.hypot(*world.gravity))
            table.listed(kernels.lift_out, table.pool.end, rows, articulation.length, nodes.world)
        kernels.launch(*arguments, world.lead, TIME_STEP)
        pairs = ((articulation.bodies[a], articulation.bodies[b]) for a, b in overlapping)
        return [(a.row, b.row) for a, b in pairs if not (b.tie and b.tie.carrier is a)]
