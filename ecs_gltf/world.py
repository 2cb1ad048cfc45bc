"""`World`: the public front of the engine, which runs the list of features."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import esper
import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.animation.runtime.bulk import AnimationParameters
from ecs_gltf.animation.runtime.events import AnimationEvent
from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.arrays import Floats
from ecs_gltf.asset.model.bounds import Bounds, bounds_of
from ecs_gltf.asset.report import AssetError, ImportReport
from ecs_gltf.audio.api import Audio
from ecs_gltf.collector import catch_up, paused_gc
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.navigation.api import Navigation
from ecs_gltf.navigation.bulk import NavAgents
from ecs_gltf.physics.api import Physics
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.character.bulk import Controllers
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.saving.checksums import checksums_of
from ecs_gltf.saving.file.catalogue import Media
from ecs_gltf.saving.game import read_game, write_game
from ecs_gltf.saving.snapshots import Snapshot, Snapshots
from ecs_gltf.scene.mesh import deform
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.mesh.variants import show_variant
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.storage.esper_bridge import scratch_context
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import FAULTS
from ecs_gltf.scene.storage.thread_pool import ThreadPool
from ecs_gltf.scene.tag_table import TagTable
from ecs_gltf.scene.transform.attachment import attach
from ecs_gltf.scene.transform.bulk import Transforms
from ecs_gltf.scene.transform.component import Transform, local_row, local_rows
from ecs_gltf.scene.values import as_number, as_vector
from ecs_gltf.spawning.spawner import Spawner
from ecs_gltf.spawning.watching import Watcher
from ecs_gltf.systems.features import FEATURES
from ecs_gltf.systems.frame import BeginSystem, Pace
from ecs_gltf.systems.registry import Options, Registry
from ecs_gltf.systems.schedule import Stage, System
from ecs_gltf.view.debug import Debug
from ecs_gltf.view.environment import Environment
from ecs_gltf.view.input import Input
from ecs_gltf.view.view import View

_Component = TypeVar("_Component")
_System = TypeVar("_System", bound=System)


class World:
    """The engine for one esper context, which spawns glTF scenes and steps them.

    A context can have one open world at a time. Use it as a context manager, or call `close`. A large
    crowd is shared among `threads`: by default one for each core, up to four.
    """

    def __init__(
        self, *, gravity: ArrayLike = (0, -9.81, 0), physics: str = "auto", threads: int | None = None
    ) -> None:
        options = Options(as_vector(gravity, 3, "gravity"), physics)
        thread_pool = ThreadPool(threads)
        self._storage = Storage(thread_pool)
        self._registry = registry = Registry(self, self._storage, options)
        self._schedule = registry.schedule
        try:
            for install in FEATURES:
                install(registry)
        except BaseException:
            self._schedule.close()
            self._storage.close()
            registry.cleanup.close()
            raise
        self._pace = registry[Pace]
        self._quitting = False
        self._timings: dict[str, float] = {}

    def __enter__(self) -> Self:
        self._storage.check_open()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the world's systems, and every entity that it spawned with all that is attached below.

        Entities that you made through esper stay, and the next world takes them in.
        """
        if self._storage.closed:
            return
        if self._pace.is_stepping:
            raise RuntimeError(
                "a World cannot be closed by one of its own systems: close it after step() returns"
            )
        with self._storage.journal.visit(), self._registry.cleanup as cleanup:
            # These run last, in reverse, and even if a feature raises.
            cleanup.callback(self._storage.close)
            cleanup.callback(self._registry[Instances].despawn_all)
            if self._storage.journal.is_current:  # If not, its context has been deleted.
                self._schedule.close()
                with suppress(*FAULTS):  # A component that never took effect no longer matters.
                    self._storage.sync()
                for feature in self._registry.hooks:
                    feature.restore()

    @property
    def transforms(self) -> Transforms:
        """Bulk access to many entities' transforms, as arrays."""
        return self._registry[Transforms]

    @property
    def controllers(self) -> Controllers:
        """Bulk access to many entities' character controllers, as arrays."""
        return self._registry[Controllers]

    @property
    def agents(self) -> NavAgents:
        """Bulk access to many entities' navigation agents, as arrays."""
        return self._registry[NavAgents]

    @property
    def navigation(self) -> Navigation:
        """The navigation mesh: baking it, and paths over it."""
        return self._registry[Navigation]

    @property
    def parameters(self) -> AnimationParameters:
        """Bulk access to many entities' animation parameters, as arrays."""
        return self._registry[AnimationParameters]

    @property
    def physics(self) -> Physics:
        """The physics interface: impulses, velocities, queries and events."""
        return self._registry[Physics]

    @property
    def animation_events(self) -> list[AnimationEvent]:
        """The events that all players' clips passed in the last ANIMATION stage."""
        gone = self._storage.transforms.despawned
        return [
            event
            for entity, events in self._registry[PlayerTable].events.items()
            if entity not in gone
            for event in events
        ]

    @property
    def input(self) -> Input:
        """The keyboard, the mouse and the gamepads."""
        return self._registry[Input]

    @property
    def audio(self) -> Audio:
        """One-shot sounds, volumes and the listener."""
        return self._registry[Audio]

    @property
    def view(self) -> View:
        """The camera in use, and rays through pixels."""
        return self._registry[View]

    @property
    def environment(self) -> Environment:
        """The sky, the default sun, shadows and exposure."""
        return self._registry[Environment]

    @property
    def debug(self) -> Debug:
        """Skeletons, colliders and lines, drawn over the picture."""
        return self._registry[Debug]

    @property
    def time(self) -> float:
        """The game seconds that have been stepped, this step's included."""
        return self._registry[BeginSystem].time

    @property
    def time_scale(self) -> float:
        """The game seconds that pass in a real one, from the next step on. 0 pauses the game."""
        return self._pace.scale

    @time_scale.setter
    def time_scale(self, scale: float) -> None:
        self._pace.scale = as_number(scale, "time_scale", 0)

    @property
    def real_dt(self) -> float:
        """The real seconds of this step, whatever the `time_scale`: for menus and cameras."""
        return self._pace.real_dt

    @property
    def timings(self) -> dict[str, float]:
        """The seconds that each system took in the last `step`, by the name of its function or class."""
        return dict(self._timings)

    def quit(self) -> None:
        """Make `run` return once this frame is over."""
        self._quitting = True

    def spawn(
        self,
        prefab: Prefab,
        *components: object,
        position: ArrayLike = (0, 0, 0),
        rotation: ArrayLike = (0, 0, 0, 1),
        scale: ArrayLike = 1,
        parent: int | None = None,
        scene: int | str | None = None,
    ) -> int:
        """Spawn an instance of one of a prefab's scenes, and return its root.

        The root is a new entity above the file's nodes. It has `components`, an `AnimationPlayer`
        if there are clips, and a `Ragdoll` if there are joints with colliders. Nothing plays yet.
        A `Collider` or a `RigidBody` among the components acts on the whole instance. `position`,
        `rotation` (an xyzw quaternion) and `scale` are relative to `parent`, if there is one.
        """
        layout = self._layout(prefab, scene)
        local = local_row(position, rotation, scale)
        _check_components(components)
        parent_row = NONE if parent is None else self._storage.row_of(parent)
        return self._registry[Spawner].spawn(layout, local[None], parent_row, [components])[0]

    def spawn_many(
        self,
        prefab: Prefab,
        positions: ArrayLike,
        *components: object,
        rotations: ArrayLike = (0, 0, 0, 1),
        scales: ArrayLike = 1,
        parent: int | None = None,
        scene: int | str | None = None,
    ) -> list[int]:
        """Spawn an instance at each of `(N, 3)` positions as `spawn` does, and return their roots.

        `rotations` and `scales` have a row for each, or are one value for all; uniform scales are `(N, 1)`.
        Each root gets its own deep copy of `components`. If one fails, none is spawned.
        """
        layout = self._layout(prefab, scene)
        points = np.asarray(positions)
        if points.size and points.shape[1:] != (3,):
            raise ValueError(f"positions must have shape (N, 3), not {points.shape}")
        locals_ = local_rows(len(points), points, rotations, scales)
        _check_components(components)
        parent_row = NONE if parent is None else self._storage.row_of(parent)
        copies = [[*map(deepcopy, components)] for _ in points]
        return self._registry[Spawner].spawn(layout, locals_, parent_row, copies)

    def _layout(self, prefab: Prefab, scene: int | str | None) -> Layout:
        self._storage.enter()
        if not isinstance(prefab, Prefab):
            raise TypeError(
                f"expected a Prefab, from load(path) or Prefab(asset), not a {type(prefab).__name__}"
            )
        return prefab._layout(scene)

    def watch(self, prefab: Prefab, on_reload: Callable[[AssetError | None], None] | None = None) -> None:
        """Reload a prefab in the background whenever one of its files changes.

        `on_reload` is then called, within a step, with None or with why the old version was kept.
        """
        self._storage.enter()
        self._registry[Watcher].watch(prefab, on_reload)

    def reload(self, prefab: Prefab) -> None:
        """Read a prefab's files again, and bring the prefab and its instances up to date.

        If the files cannot be read, raise `AssetError` and change nothing.
        """
        self._storage.enter()
        self._registry[Watcher].reload(prefab)

    def set_variant(self, entity: int, name: str | None) -> None:
        """Give the meshes at and below an entity the materials of a variant, or with None, their own."""
        self._storage.enter()
        meshes = self._meshes_below(entity)
        known = dict.fromkeys(
            key for mesh in meshes.values() for primitive in mesh.primitives for key in primitive.variants
        )
        if name is not None and name not in known:
            raise NotFoundError(
                f"{self._storage.describe(entity)} has no variant {name!r}. {suggest(str(name), known)}"
            )
        for node, mesh in meshes.items():
            show_variant(node, mesh, name)

    def _meshes_below(self, entity: int) -> dict[int, Mesh]:
        table = self._storage.transforms
        meshes = self._storage.meshes.meshes
        below = table.subtree(self._storage.row_of(entity))
        return {other: meshes[other] for other in below if other in meshes and other not in table.despawned}

    def despawn(self, entity: int) -> None:
        """Remove an entity, its descendants and their bodies. It is safe to repeat, and in a query's loop.

        They cease to exist at once. Their components work until the next step, and then raise.
        """
        self.despawn_many((entity,))

    def despawn_many(self, entities: Iterable[int]) -> None:
        """Despawn several entities at once, which costs less than one at a time."""
        self._storage.enter()
        ids = []
        for entity in entities:
            if not isinstance(entity, int | np.integer):
                raise TypeError(f"expected an entity id, not a {type(entity).__name__}")
            ids.append(int(entity))
        self._storage.despawn(*ids)

    def find(self, root: int, name: str | None = None, *, node: int | None = None) -> int:
        """Return an instance's entity by name or by glTF node index. Raise `KeyError` if there is none.

        Of nodes with the same name, the first in the file is found.
        """
        self._storage.enter()
        if isinstance(name, str) and node is None:
            return self._registry[Instances].find_name(root, name)
        if name is None and node is not None:
            return self._registry[Instances].find_node(root, node)
        raise TypeError("find() takes a name, or node= with a glTF node index")

    def find_above(self, entity: int, kind: type) -> int | None:
        """Return the nearest entity at or above `entity` that has a `kind` component, or None.

        Use it to find, for instance, the character whose bone a ray has hit.
        """
        self._storage.enter()
        if not isinstance(kind, type):
            raise TypeError(f"expected a component type, not {kind!r}")
        above = self._storage.transforms.entities_above(self._storage.row_of(entity, despawned=True))
        for candidate in [entity, *above]:
            if esper.try_component(candidate, kind) is not None:
                return candidate
        return None

    def get(self, entity: int, kind: type[_Component]) -> _Component:
        """Return an entity's component of a type. Raise `KeyError` if it has none."""
        self._storage.enter()
        try:
            return esper.component_for_entity(entity, kind)
        except KeyError:
            raise self._storage.missing(entity, kind) from None

    def single(self, kind: type[_Component]) -> tuple[int, _Component]:
        """Return the one entity that has a component of a type, and that component.

        Raise `KeyError` if there is none, or more than one.
        """
        self._storage.enter()
        if not isinstance(kind, type):
            raise TypeError(f"expected a component type, not {kind!r}")
        found = [pair for pair in esper.get_component(kind) if esper.entity_exists(pair[0])]
        if len(found) != 1:
            raise NotFoundError(
                f"single() needs one entity with a {kind.__name__}, and there are {len(found)}"
            )
        return found[0]

    def set_parent(self, child: int, parent: int | None, *, keep_world: bool = False) -> None:
        """Attach `child` to `parent`, or to nothing. Raise `ValueError` for a cycle.

        The child keeps its local transform, or with `keep_world` its world one, as nearly as is possible
        without shear.
        """
        self._storage.enter()
        self._storage.set_parent(child, parent, keep_world=keep_world)

    def tagged(
        self, tag: str, *, near: ArrayLike | None = None, within: float = math.inf, below: int | None = None
    ) -> list[int]:
        """Return the entities that have a tag, such as "cover_node": all, or those at and `below` an entity.

        With `near`, a world-space point, return only those `within` that many metres, nearest first.
        """
        self._storage.enter()
        if not isinstance(tag, str):
            raise TypeError(f"a tag is a name, not {tag!r}")
        if near is None and within != math.inf:
            raise TypeError("within= needs near=, the point to measure from")
        return self._registry[TagTable].find(
            tag, None if near is None else as_vector(near, 3, "near"), within, below
        )

    def attach(
        self,
        prop: int,
        hand: int,
        *,
        grab: str | None = "grab_here",
        position: ArrayLike = (0, 0, 0),
        rotation: ArrayLike = (0, 0, 0, 1),
        solid: bool = True,
    ) -> None:
        """Attach a prop to `hand` at its present size, with its node tagged `grab` on the hand's origin.

        With no `grab`, the prop's origin goes there. `position` and `rotation` offset that point, in the
        hand's space. A `solid` prop pushes what it meets with unlimited force; otherwise only queries
        and triggers find it. To drop it, call `set_parent(prop, None, keep_world=True)`.
        """
        self._storage.enter()
        self._storage.row_of(prop)
        grips = [prop] if grab is None else self.tagged(grab, below=prop)
        offset = local_row(position, rotation, 1)
        if not grips:
            fault = f"nothing at or below {self._storage.describe(prop)} is tagged {grab!r}"
            raise NotFoundError(f"{fault}: with grab=None, it is held by its origin")
        attach(self._storage, prop, grips[0], hand, offset)
        self._registry[BodyTable].carried[prop] = bool(solid)

    def add_system(self, processor: _System, stage: Stage = Stage.UPDATE) -> _System:
        """Run an `esper.Processor` or a function of `dt` in `stage`, from the next step on.

        The system goes after those already there. It is returned, so this method can decorate a function.
        """
        self._storage.check_open()
        self._schedule.add(processor, stage)
        return processor

    def remove_system(self, processor: System) -> None:
        """Stop running `processor`, from the next step on."""
        self._storage.check_open()
        self._schedule.remove(processor)

    def step(self, dt: float) -> None:
        """Run one frame of `dt` real seconds, which systems get times `time_scale`. `step(0)` only poses."""
        self._storage.check_open()
        if self._pace.is_stepping:
            raise RuntimeError("step() was called by a system, during a step")
        self._pace.real_dt = as_number(dt, "dt", 0)
        self._pace.is_stepping = True
        try:
            self._timings = self._schedule.run(self._pace.real_dt * self._pace.scale)
        finally:
            self._pace.is_stepping = False

    def snapshot(self) -> Snapshot:
        """Return the state of every entity, component and body, for `restore`."""
        self._check_not_in_physics()
        return self._snapshots.take()

    def restore(self, snapshot: Snapshot) -> None:
        """Put everything back as it was at a snapshot, with the same entity ids.

        On Rapier, the same inputs then give the same future bit for bit. Components that you hold stay valid
        if their entities were there at the snapshot, unless that is of another world.
        """
        self._check_not_in_physics()
        self._snapshots.restore(snapshot)

    def checksum(self) -> dict[str, int]:
        """Return a checksum of each part of the state, such as "physics", and of each type of yours.

        Two worlds that have been given the same calls have the same. Keys that differ say where they part.
        """
        self._storage.check_open()
        return checksums_of(self._storage, self._registry.sections)

    def save(self, path: str | os.PathLike[str], prefabs: Mapping[str, Prefab | Media]) -> None:
        """Write the game to a file, whole or not at all. `prefabs` names the prefabs and sounds in use."""
        self._check_not_in_physics()
        self._storage.sync()
        with paused_gc():
            write_game(Path(path), self._storage, self._registry.sections, prefabs)

    def load(
        self,
        path: str | os.PathLike[str],
        prefabs: Mapping[str, Prefab | Media],
        components: Iterable[type] = (),
    ) -> ImportReport:
        """Replace every entity with those of a saved game, and return what could not be matched.

        `prefabs` has the names that it was saved with, and `components` your dataclass types. If the file
        cannot be used, raise `AssetError` and change nothing.
        """
        self._check_not_in_physics()
        with paused_gc():
            report = self._load_by_way_of_scratch(Path(path), prefabs, components)
        catch_up()
        return report

    def _load_by_way_of_scratch(self, path: Path, *catalogue: Any) -> ImportReport:
        """Read a game into a world of its own first, so that a failure never touches this one."""
        threads = self._storage.transforms.thread_pool.threads
        with scratch_context(), World(physics=self._registry.options.physics, threads=threads) as scratch:
            report = read_game(path, scratch._storage, scratch._registry.sections, *catalogue)
            loaded = scratch.snapshot()
        self._snapshots.restore(loaded, again=False)
        return report

    def _check_not_in_physics(self) -> None:
        self._storage.check_open()
        if self._registry[Simulation].in_fixed:
            raise RuntimeError(
                "a FIXED system runs in the middle of physics: save and restore in another stage"
            )

    @cached_property
    def _snapshots(self) -> Snapshots:
        return Snapshots(self._storage, self._registry.resources, self._registry.sections)

    def vertices(self, entity: int, primitive: int = 0) -> Floats:
        """Return a primitive's world-space `(V, 3)` positions, morphed and skinned, in the file's order."""
        self._storage.enter()
        return deform.posed_positions(self._storage, entity, primitive)

    def normals(self, entity: int, primitive: int = 0) -> Floats:
        """Return `(V, 3)` unit normals for `vertices`, made from the posed triangles if the file has none."""
        self._storage.enter()
        return deform.posed_normals(self._storage, entity, primitive)

    def bounds(self, entity: int) -> Bounds | None:
        """Return a world-space box around every posed mesh at and below `entity`, or None for no mesh."""
        self._storage.enter()
        boxes = [mesh.bounds for mesh in self._meshes_below(entity).values()]
        return bounds_of(np.array(box) for box in boxes if box)


def _check_components(components: Sequence[object]) -> None:
    """Raise `TypeError` for the usual slips among the components that are given to a spawn."""
    for component in components:
        if isinstance(component, type):
            name = component.__name__
            raise TypeError(f"a component is an instance: write {name}(), not {name}")
        if isinstance(component, Transform):
            raise TypeError("spawn() makes the Transform: give it position=, rotation= and scale=")
        if isinstance(component, tuple | list | np.ndarray) and not hasattr(component, "_fields"):
            raise TypeError(f"{component!r} is not a component: if it is a place, write position=")
