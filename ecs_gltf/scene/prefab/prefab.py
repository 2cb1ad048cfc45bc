"""`Prefab`: a validated asset, ready to spawn."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from ecs_gltf.asset.animation.clip import Clip, find_clip
from ecs_gltf.asset.humanoid.mapping import Humanoid, humanoid_of, stated_roles
from ecs_gltf.asset.humanoid.roles import ESSENTIAL
from ecs_gltf.asset.model.facing import YAWS, turned
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node
from ecs_gltf.asset.physics.components import Collider, RigidBody, ShapeType
from ecs_gltf.asset.report import ImportReport, IssueLog
from ecs_gltf.asset.validation import validate
from ecs_gltf.asset.validation.colliders import check_colliders
from ecs_gltf.asset.validation.hierarchy import MAX_DEPTH
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.files import Stamp
from ecs_gltf.marks import shared
from ecs_gltf.scene.mesh.component import mark_validated
from ecs_gltf.scene.prefab.added_clips import add_clips, prefabs_in, reloaded_source
from ecs_gltf.scene.prefab.added_colliders import NodeChoice, by_suffix, chosen_nodes
from ecs_gltf.scene.prefab.layout import Layout

# A function that builds a prefab again from its files. It takes a progress callback, or None.
Recipe: TypeAlias = Callable[[Callable[[float], None] | None], "Prefab"]


@shared
class Prefab:
    """A validated `ModelAsset`. It belongs to no world, and any number of worlds can spawn it.

    With `strict`, anything that would be dropped or repaired raises `AssetError`.
    """

    def __init__(self, asset: ModelAsset, *, strict: bool = False) -> None:
        if not isinstance(asset, ModelAsset):
            raise TypeError(
                f"Prefab() takes a ModelAsset, not a {type(asset).__name__}: for a file, call load()"
            )
        self._validate(asset, IssueLog(asset.source), strict, MAX_DEPTH)

    @classmethod
    def _from_reader(cls, asset: ModelAsset, log: IssueLog, strict: bool, depth: int) -> Self:
        """Make a prefab whose report continues the `log` of the reader that made `asset`."""
        prefab = cls.__new__(cls)
        prefab._validate(asset, log, strict, depth)
        return prefab

    def _with_nodes(self, nodes: Sequence[Node], log: IssueLog) -> Self:
        """Return a copy with other nodes, which must already be valid. All else is shared."""
        prefab = self._with_asset(replace(self._asset, nodes=nodes))
        prefab._report = log.finish(strict=False)
        return prefab

    def _with_asset(self, asset: ModelAsset) -> Self:
        """Return a copy with another asset, which must already be valid."""
        prefab = copy(self)
        prefab._asset = asset
        prefab._trust_meshes()
        return prefab

    def _validate(self, asset: ModelAsset, log: IssueLog, strict: bool, depth: int) -> None:
        self._recipe: Recipe | None = None  # reads its files again, and repeats whatever was done since
        self._stamps: dict[Path, Stamp] = {}  # of those files, as they were read
        self._on_spawn: Callable[[int, int, Any], None] | None = None  # takes a root, a scene and the world
        self._asset = validate(asset, log, depth)
        self._report = log.finish(strict=strict)
        self._layouts: dict[int, Layout] = {}
        self._trust_meshes()

    def _trust_meshes(self) -> None:
        """Mark the asset's meshes as validated, so that `Mesh` does not check them again."""
        for mesh in self._asset.meshes:
            mark_validated(mesh, self._asset)

    @property
    def asset(self) -> ModelAsset:
        """The model, after repairs."""
        return self._asset

    @property
    def report(self) -> ImportReport:
        """The report of what was dropped, repaired or ignored."""
        return self._report

    def clip(self, clip: str | int) -> Clip:
        """Return one of the prefab's clips, by name or index."""
        return self._asset.clips[find_clip(self._asset.clips, clip, self._asset.source)]

    @property
    def humanoid(self) -> Humanoid | None:
        """Which bone is which part of a body, or None if the model has no hips, legs and arms."""
        found = humanoid_of(self._asset)
        return found if found._is_whole else None

    def with_humanoid(self, **bones: str | int | None) -> Self:
        """Return a copy in which roles are played by the bones that you name, or with None, by none.

        For example, `with_humanoid(head="Bone.004", toes_l=None)`. The other roles stay as they are.
        """
        asset = self._asset
        found = humanoid_of(asset)
        named = stated_roles(asset, bones)
        stated = {
            role: None if node in named.values() else node for role, node in asset.humanoid.items()
        } | named
        if found.origin == "guessed" and all(stated.get(role) is not None for role in ESSENTIAL):
            stated = {
                role: node for role, node in found.nodes.items() if node not in stated.values()
            } | stated
        prefab = self._with_asset(replace(asset, humanoid=stated))
        return prefab._add_recipe_step(lambda fresh: fresh.with_humanoid(**bones))

    def facing(self, front: Literal["+z", "-z", "+x", "-x"]) -> Self:
        """Return a copy of a model that was made with this `front`, turned with its clips to face +Z.

        That is the front for `Transform.face`, agents, `LookAt` and ragdolls. VRM needs no such call.
        """
        if (yaw := YAWS.get(f"+{front}"[-2:].lower())) is None or len(front) > 2:
            raise ValueError(f"a model's front must be one of {', '.join(YAWS)}, not {front!r}")
        prefab = self._with_asset(turned(self._asset, yaw))
        return prefab._add_recipe_step(lambda fresh: fresh.facing(front))

    def with_clips(
        self, *clips: "Clip | Prefab | Sequence[Clip]", **named: "Clip | Prefab | Sequence[Clip]"
    ) -> Self:
        """Return a copy with more clips. A new clip replaces an existing clip of the same name.

        A prefab gives all its clips, which find their bones here by name, or from a VRMA file, by role. A
        keyword, as in `Run=prefab`, renames its source's only clip. An invalid clip raises `AssetError`.
        """
        return self._with_clips([*((None, source) for source in clips), *named.items()])

    def _with_clips(self, sources: list[tuple[str | None, Any]]) -> Self:
        log = IssueLog(self._asset.source)
        prefab = copy(self)
        before = self._asset
        added = add_clips(before, sources, log)
        prefab._asset = replace(self._asset, clips=added)
        prefab._report = ImportReport(self._report.issues + log.finish(strict=True).issues)
        prefab._trust_meshes()
        prefab._stamps = {
            path: stamp for other in [self, *prefabs_in(sources)] for path, stamp in other._stamps.items()
        }
        return prefab._add_recipe_step(
            lambda fresh: fresh._with_clips(
                [(name, reloaded_source(source, before)) for name, source in sources]
            )
        )

    def with_colliders(
        self,
        shape: ShapeType | Collider = "mesh",
        *,
        nodes: NodeChoice | None = None,
        body: RigidBody | None = None,
        suffixes: bool = False,
    ) -> Self:
        """Return a copy in which meshes are solid. Each gets its own `shape`, fitted to it.

        Each of the `nodes` also gets the `body`. With no `nodes`, a dynamic one is for the model as a whole.

        `nodes` are names, patterns such as "wall*" or indices, each with all below it, or a test of a `Node`.
        By default they are all but skins and what bones carry, also in nested prefabs. With `suffixes`, a
        name that ends as for Godot (-col, -convcol, -colonly, -convcolonly, -rigid) decides for its node, and
        no other is chosen by default. Colliders that are there already stay.
        """
        collider = shape if isinstance(shape, Collider) else Collider(shape)
        if not isinstance(body, RigidBody | None):
            raise TypeError(f"body= takes a RigidBody, not {body!r}")
        if isinstance(nodes, Iterator):
            nodes = list(nodes)  # A reload goes through them again.
        asset = self._asset
        changed = [by_suffix(asset, node, collider) if suffixes else node for node in asset.nodes]
        chosen = [] if suffixes and nodes is None else chosen_nodes(asset, nodes)
        pieces = len(chosen) + sum(node.prefab is not None for node in changed)
        is_one_body = nodes is None and body is not None and body.motion == "dynamic" and pieces > 1
        each = None if is_one_body else body
        for index in chosen:
            if not changed[index].collider:
                changed[index] = replace(
                    changed[index], collider=collider, rigid_body=each or changed[index].rigid_body
                )

        def again(prefab: Prefab) -> Prefab:
            return prefab.with_colliders(shape, nodes=nodes, body=body, suffixes=suffixes)

        inner = {
            node.prefab: node.prefab.with_colliders(shape, body=each, suffixes=suffixes)
            for node in changed
            if node.prefab and nodes is None
        }
        changed = [
            replace(node, prefab=inner[node.prefab]) if node.prefab in inner else node for node in changed
        ]
        log = IssueLog(asset.source)
        checked = check_colliders(replace(asset, nodes=changed), log)
        log.issues = list(dict.fromkeys([*self._report.issues, *log.issues]))
        solid = self._with_nodes(checked, log)
        if is_one_body:
            scenes = [replace(scene, components=(*scene.components, body)) for scene in asset.scenes]
            solid._asset = replace(solid._asset, scenes=scenes)
        return solid._add_recipe_step(again)

    def _add_recipe_step(self, step: Callable[["Prefab"], "Prefab"]) -> Self:
        """Append a step to this copy's recipe, so that a reload repeats the step, and return the copy."""
        if recipe := self._recipe:
            self._recipe = lambda on_progress: step(recipe(on_progress))
        return self

    def _become(self, other: "Prefab") -> None:
        """Take over the contents of a freshly loaded prefab, keeping this prefab's identity and recipe."""
        self.__dict__.update(other.__dict__, _layouts={}, _recipe=self._recipe)

    def _layout(self, scene: int | str | None) -> Layout:
        """Return the cached layout of a scene, by index or name, or of the default scene for None."""
        scenes = self._asset.scenes
        index = self._asset.default_scene if scene is None else scene
        if isinstance(index, str):
            names = [scene.name for scene in scenes]
            if index not in names:
                raise NotFoundError(f"{self._asset.source} has no scene {index!r}. {suggest(index, names)}")
            index = names.index(index)
        if index not in self._layouts:
            if not in_range(index, scenes):
                raise NotFoundError(f"{self._asset.source} has {len(scenes)} scenes, so no scene {index!r}")
            self._layouts[index] = Layout(self._asset, index, self)
        return self._layouts[index]

    def __copy__(self) -> Self:
        prefab = object.__new__(type(self))
        prefab.__dict__.update(self.__dict__, _layouts={})
        return prefab

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_layouts": {}, "_recipe": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._trust_meshes()

    def __repr__(self) -> str:
        return f"<Prefab {self._asset.source!r}>"
