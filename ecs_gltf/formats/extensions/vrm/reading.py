"""What the readers of VRM's extensions share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from ecs_gltf.asset.frozen import freeze_json
from ecs_gltf.asset.model.material import TEXTURE_ROLES, Material
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.modifiers.springs import SpringCollider
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.extensions.items import Items
from ecs_gltf.formats.gltf.handler import Context, Element

_Item = TypeVar("_Item")
_ITEMS = Items("bad-vrm")
skipping = _ITEMS.skipping
read_table = _ITEMS.read_table
_BYTES_A_CONTACT = 512  # of a spring joint with one collider, in each instance


def good_items(owner: Element, key: str, what: str, read: Callable[[Element], _Item | None]) -> list[_Item]:
    """Read each object of a list, and return those that are not bad."""
    return [item for item in read_table(owner, key, what, read) if item is not None]


def named_items(
    owner: Element, key: str, what: str, read: Callable[[str, Element], _Item]
) -> dict[str, _Item]:
    """Read each member of an object, and return those that are not bad."""
    items = {}
    with skipping(f"every {what}", owner):
        table = owner.child(key)
        for name in filter(table.__contains__, table.data):
            with skipping(f"the {what} {name!r}", place := Element({}, table.at(name), owner.log)):
                items[name] = read(name, Element(table[name], place.pointer, owner.log))
    return items


def listed_items(owner: Element, key: str, table: Sequence[_Item | None], what: str) -> Iterator[_Item]:
    """Yield the entries of a table that a list of indices names, but for those that are missing or bad."""
    for place, index in enumerate(owner.integers(key)):
        if not in_range(index, table):
            message = f"{what} {index} does not exist (there are {len(table)}), and is left out"
            owner.log.dropped("bad-vrm", f"{owner.at(key)}/{place}", message)
        elif (item := table[index]) is not None:
            yield item


def node_indices(context: Context) -> range:
    nodes = context.gltf.get("nodes")
    return range(len(nodes) if isinstance(nodes, list) else 0)


def node_of(owner: Element, context: Context, key: str = "node") -> int:
    """Return the index of the node that a required member names."""
    return owner.lookup(key, node_indices(context), "node")


def colliders_of(
    spring: Element, groups: Sequence[Sequence[SpringCollider] | None], joints: int, context: Context
) -> tuple[SpringCollider, ...]:
    """Return the colliders in a spring's groups, and count their cost for so many `joints`."""
    listed = list(listed_items(spring, "colliderGroups", groups, "collider group"))
    context.reserve(_BYTES_A_CONTACT * max(joints, 1) * (1 + sum(map(len, listed))))
    return tuple(dict.fromkeys(collider for group in listed for collider in group))


def morph_bind(bind: Element, node: int, weight: float, context: Context) -> tuple[int, int, float]:
    """Return an entry of `Expression.morphs`."""
    meshes = context.parts(MeshData)
    mesh = context.parts(Node)[node].mesh
    count = meshes[mesh or 0].target_count if in_range(mesh, meshes) else 0
    return context.entity(node), bind.lookup("index", range(count), "morph target"), weight


def texture_binds(
    index: int, material: Material, offset: Sequence[float], scale: Sequence[float]
) -> list[tuple[int, str, Sequence[float]]]:
    """Return the entries of `Expression.materials` that move all of a material's textures."""
    roles = [role for role in TEXTURE_ROLES if getattr(material, f"{role}_texture")]
    parts = ("offset", offset), ("scale", scale)
    return [(index, f"{role}_texture.{part}", value) for role in roles for part, value in parts]


def keep_meta(extension: Element, context: Context) -> None:
    """Keep the author and the licence. Their key also says that the model rests in VRM's T-pose."""
    meta: Any = extension.get("meta")
    context.custom["VRM"] = freeze_json(meta if isinstance(meta, dict) else {})
