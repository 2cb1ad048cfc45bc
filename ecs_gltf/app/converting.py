"""`ecs-gltf build`, which converts one mesh between GLB, Lua and JSON."""

import os
import sys
from pathlib import Path

import ecs_gltf as eg
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.errors import printable, suggest
from ecs_gltf.files import write_atomically
from ecs_gltf.formats.gltf.writing import mesh_glb
from ecs_gltf.formats.readable.writing import mesh_text

SUFFIXES = (".glb", ".lua", ".json")


def convert(source: Path, target: Path, wanted: str | None) -> None:
    """Write one mesh of `source` to `target`. `wanted` is its name or number, if there are several."""
    prefab = eg.load(source)
    asset = prefab.asset
    log = IssueLog(prefab.asset.source)
    if target.exists() and os.path.samefile(source, target):
        log.reject("same-file", "", "it would be overwritten, and only its mesh kept: choose another output")
    index = _choose(asset, wanted, log)
    mesh = asset.meshes[index]
    pointer = f"/meshes/{index}/"
    log.issues += [
        issue for issue in prefab.report.issues if not issue.pointer or issue.pointer.startswith(pointer)
    ]
    if lost := [issue for issue in log.issues if issue.severity == "error"]:
        raise eg.AssetError(asset.source, lost)
    for number, primitive in enumerate(mesh.primitives):
        for name in (name for name, values in primitive.attributes.items() if values.ndim > 2):
            log.reject(
                "wrong-type", f"{pointer}primitives/{number}", f"{name} is a matrix, and cannot be written"
            )
    suffix = target.suffix.lower()
    write_atomically(
        target, mesh_glb(mesh, log) if suffix == ".glb" else mesh_text(mesh, lua=suffix == ".lua").encode()
    )
    for issue in log.issues:
        print(f"{issue.severity}: {printable(asset.source)}: {issue}", file=sys.stderr)
    vertices = sum(len(primitive.positions) for primitive in mesh.primitives)
    print(printable(f"Wrote {target}: mesh {mesh.name or index!r}, {vertices:,} vertices."))
    if rest := _not_mesh(asset, index):
        print(f"Only the mesh is converted, and not its {', '.join(rest)}.")


def _choose(asset: eg.ModelAsset, wanted: str | None, log: IssueLog) -> int:
    """Return the index of the `wanted` mesh, or reject the file if that does not name one."""
    names = [mesh.name for mesh in asset.meshes]
    if wanted is None and len(names) == 1:
        return 0
    if wanted and wanted in names:
        return names.index(wanted)
    if not names:
        log.reject("no-mesh", "/meshes", "it has no mesh")
    numbers = [str(index) for index in range(len(names))]
    if wanted not in numbers:
        fault = f"it has no mesh {wanted!r}" if wanted else f"it has {len(names)} meshes"
        hint = suggest(wanted or "", [name or number for name, number in zip(names, numbers, strict=True)])
        log.reject("no-mesh", "/meshes", f"{fault}: give --mesh a name or a number. {hint}")
    return int(wanted)


def _not_mesh(asset: eg.ModelAsset, index: int) -> list[str]:
    """Return the names of what the asset has besides the mesh, which converting leaves out."""
    mesh = asset.meshes[index]
    nodes = [node for node in asset.nodes if node.mesh == index]
    extras = set(mesh.extras) - {"targetNames"} if isinstance(mesh.extras, dict) else mesh.extras
    has = {
        "materials": any(primitive.material for primitive in mesh.primitives),
        "nodes": len(asset.nodes) > 1,
        "transform": any(
            (*node.position, *node.rotation, *node.scale) != (0, 0, 0, 0, 0, 0, 1, 1, 1, 1) for node in nodes
        ),
        "skin": any(node.skin is not None for node in nodes),
        "clips": asset.clips,
        "extras": extras
        or any(node.extras for node in nodes)
        or any(part.extras for part in mesh.primitives),
    }
    return [name for name, present in has.items() if present]
