"""Checks vertex attributes, indices and morph targets."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.mesh import CORNERS, MeshData, Primitive, influence_sets
from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.asset.validation.numbers import ROUNDING, check_finite, check_morph_weights

_WIDTHS = {"POSITION": (3,), "NORMAL": (3,), "TANGENT": (4,), "TEXCOORD": (2,), "COLOR": (3, 4)}
_TARGET_WIDTHS = _WIDTHS | {"TANGENT": (3,)}


def check_mesh(mesh: MeshData, pointer: str, log: IssueLog) -> MeshData:
    """Return a repaired mesh. An unusable primitive is left empty, so the others keep their indices."""
    primitives = [
        _check_primitive(primitive, mesh.target_count, f"{pointer}/primitives/{i}", log)
        for i, primitive in enumerate(mesh.primitives)
    ]
    weights = check_morph_weights(mesh.weights, mesh.target_count, f"{pointer}/weights", log)
    lods = [
        (coverage, level and _check_level(level, mesh.target_count, f"{pointer}/lods/{i}", log))
        for i, (coverage, level) in enumerate(mesh.lods)
    ]
    return replace(mesh, primitives=primitives, weights=weights, lods=lods)


def _check_level(level: MeshData, target_count: int, pointer: str, log: IssueLog) -> MeshData:
    """Check a level of detail, which takes the morph weights of its whole mesh and has no levels itself."""
    primitives = [replace(one, targets=one.targets[:target_count]) for one in level.primitives]
    return check_mesh(MeshData(primitives, name=level.name), pointer, log)


def _check_primitive(primitive: Primitive, target_count: int, pointer: str, log: IssueLog) -> Primitive:
    positions = primitive.attributes.get("POSITION")
    if positions is None or positions.shape[1:] != (3,):
        found = (
            "there is no POSITION"
            if positions is None
            else f"POSITION has shape {positions.shape}, not (V, 3)"
        )
        log.dropped("no-positions", f"{pointer}/attributes", f"{found}; the primitive is left empty")
        return replace(
            primitive, attributes={"POSITION": np.zeros((0, 3))}, indices=None, targets=[{}] * target_count
        )

    count = len(positions)
    attributes = _check_attributes(primitive.attributes, count, _WIDTHS, f"{pointer}/attributes", log)
    _check_influences(attributes, f"{pointer}/attributes", log)
    targets = [
        _check_attributes(target, count, _TARGET_WIDTHS, f"{pointer}/targets/{i}", log)
        for i, target in enumerate(primitive.targets)
    ]
    if 0 < len(targets) < target_count:
        message = f"it has {len(targets)} of the mesh's {target_count} morph targets; the others move nothing"
        log.repaired("length-mismatch", f"{pointer}/targets", message)
    targets += [{}] * (target_count - len(targets))
    indices = _check_indices(primitive, count, f"{pointer}/indices", log)
    return replace(primitive, attributes=attributes, indices=indices, targets=targets)


def _check_attributes(
    given: Mapping[str, Array], count: int, widths: Mapping[str, tuple[int, ...]], pointer: str, log: IssueLog
) -> dict[str, Array]:
    checked = {}
    for name, values in given.items():
        place = pointer_to(pointer, name)
        allowed = widths.get(name.partition("_")[0])
        if values.shape[:1] != (count,):
            message = f"it has shape {values.shape} for {count} vertices; it is dropped"
            log.dropped("length-mismatch", place, message)
        elif allowed and values.shape[1:] not in [(width,) for width in allowed]:
            log.dropped(
                "wrong-type", place, f"it has shape {values.shape}, not (V, {allowed[-1]}); it is dropped"
            )
        else:
            checked[name] = check_finite(values, 0, place, log)
    return checked


def _check_influences(attributes: dict[str, Array], pointer: str, log: IssueLog) -> None:
    """Drop unpaired joint and weight sets, and normalize each vertex's weights, in place."""
    paired: list[str] = []
    for n in influence_sets(attributes):
        joints = attributes[f"JOINTS_{n}"]
        weights = attributes[f"WEIGHTS_{n}"]
        if joints.shape != weights.shape or joints.ndim > 2 or 0 in joints.shape[1:]:
            break
        paired += [f"JOINTS_{n}", f"WEIGHTS_{n}"]
    unpaired = [
        name for name in attributes if name.startswith(("JOINTS_", "WEIGHTS_")) and name not in paired
    ]
    for name in unpaired:
        message = "joints and weights must come in pairs of one shape, numbered from 0; it is dropped"
        log.dropped("unpaired-influences", pointer_to(pointer, name), message)
        del attributes[name]
    if not paired:
        return

    weights = np.column_stack([attributes[name] for name in paired[1::2]]).astype(np.float64)
    wrong = (weights < 0).any(axis=1) | (abs(weights.sum(axis=1) - 1) > ROUNDING)
    if wrong.any():
        count = int(wrong.sum())
        message = (
            f"the weights of {count} vertices, the first of them {wrong.argmax()}, are negative "
            "or do not sum to 1; they are renormalized"
        )
        log.repaired("weights-not-normalized", f"{pointer}/WEIGHTS_0", message, count)
    set_influences(attributes, np.column_stack([attributes[name] for name in paired[::2]]), weights)


def set_influences(attributes: dict[str, Array], joints: Array, weights: Array) -> None:
    """Overwrite the `JOINTS_n` and `WEIGHTS_n` in `attributes` from `(V, influences)` arrays.

    Weights are clamped at 0 and normalized. A vertex with no weight goes wholly to its first joint.
    """
    weights = np.maximum(weights, 0)
    weights[weights.sum(axis=1) == 0, 0] = 1
    sums = weights.sum(axis=1, keepdims=True)
    # Weights that sum to 1 within float32 precision are kept, so that a mesh round-trips without loss.
    weights /= np.where(abs(sums - 1) <= 1e-7 * (weights > 0).sum(axis=1, keepdims=True), 1, sums)
    joints = np.where(weights > 0, joints, 0)  # Exporters leave anything in unused slots.
    column = 0
    for n in influence_sets(attributes):
        shape = attributes[f"JOINTS_{n}"].shape
        width = shape[1] if len(shape) > 1 else 1
        attributes[f"JOINTS_{n}"] = joints[:, column : column + width]
        attributes[f"WEIGHTS_{n}"] = weights[:, column : column + width]
        column += width


def _check_indices(primitive: Primitive, count: int, pointer: str, log: IssueLog) -> Array | None:
    indices: Array | None = primitive.indices
    corners = CORNERS.get(primitive.mode)
    total = count if indices is None else len(indices)
    if corners and total % corners:
        message = (
            f"{total} vertices do not make whole {primitive.mode}; the last {total % corners} are dropped"
        )
        log.dropped("length-mismatch", pointer, message)
        indices = (np.arange(count) if indices is None else indices)[: total - total % corners]
    if indices is None or not len(indices) or indices.max() < count:
        return indices

    wrong = indices >= count
    outcome = f"their {primitive.mode} are dropped" if corners else "it ends before the first"
    message = (
        f"{wrong.sum()} indices, the first at {wrong.argmax()}, are beyond the {count} vertices; {outcome}"
    )
    log.dropped("index-out-of-range", pointer, message, int(wrong.sum()))
    if not corners:
        return indices[: wrong.argmax()]
    kept: Array = indices.reshape(-1, corners)[~wrong.reshape(-1, corners).any(axis=1)]
    return kept
