"""Shader variants: the preprocessor defines that specialise the mesh shaders."""

import re
from collections.abc import Callable

from pyglet import gl

from ecs_gltf.kernels.render.draws import DUAL_QUATERNION, PROXY, SKINNED
from ecs_gltf.kernels.render.visibility import BLENDED
from ecs_gltf.render.gl.geometry import Geometry
from ecs_gltf.render.gl.materials import GpuMaterial

# A variant is a bit mask of these flags, and of those of a draw that are in `OF_A_DRAW`.
DEPTH_ONLY = 1 << 10
HEAT_MAP = 1 << 11
FEEDBACK = 1 << 12
PICKING = 1 << 13
PANORAMA = 1 << 14
OF_A_DRAW = SKINNED | DUAL_QUATERNION | PROXY | BLENDED


def defines_for(
    geometry: Geometry, material: GpuMaterial, variant: int, report: Callable[[str], None]
) -> dict[str, object]:
    """Return the defines that specialise the mesh shaders for a geometry, a material and variant flags.

    Meshes that need the same features get equal defines, and so share a program. `report` is called
    with a message for each texture whose UV set cannot be read.
    """
    defines: dict[str, object] = {}

    def define(**wanted: object) -> None:
        defines.update({name: value if value is not True else 1 for name, value in wanted.items() if value})

    attributes = geometry.attributes
    shader = material.shader
    surface = geometry.mode == gl.GL_TRIANGLES
    define(
        SKINNED=variant & SKINNED, DEPTH_ONLY=bool(variant & DEPTH_ONLY), HEAT_MAP=bool(variant & HEAT_MAP)
    )
    define(MORE_INFLUENCES=variant & SKINNED and geometry.more_influences)
    define(DUAL_QUATERNION=bool(variant & DUAL_QUATERNION))
    define(PICKING=bool(variant & PICKING), PANORAMA=bool(variant & PANORAMA))
    define(**dict.fromkeys(material.features & {"BILLBOARD", "UPRIGHT"}, True))
    define(SURFACE=surface, POINTS=geometry.mode == gl.GL_POINTS)
    morphed = {"POSITION": "POSITION"}

    # The shadow of a plain, solid material needs nothing but positions.
    if shader or material.alpha_mode == "mask" or not variant & DEPTH_ONLY:
        define(USER_VERTEX=bool(shader and shader.vertex), USER_FRAGMENT=bool(shader and shader.fragment))
        define(ALPHA_MASK=material.alpha_mode == "mask", ALPHA_BLEND=material.alpha_mode in ("blend", "add"))
        define(ALPHA_ADD=material.alpha_mode == "add")
        define(BACK_THEN_FRONT=bool(variant & BLENDED) and material.double_sided and surface)
        define(**dict.fromkeys(material.features, True), HAS_NORMAL="NORMAL" in attributes)
        define(READS_COLOR="COLOR_0" in attributes, HAS_COLOR="COLOR_0" in attributes or bool(shader))
        define(READS_UV="TEXCOORD_0" in attributes and bool(shader or material.maps))
        define(HAS_UV="READS_UV" in defines or bool(shader))
        for role, (unit, uv_set, transform) in material.maps.items():
            name = f"TEXCOORD_{uv_set}"
            if name not in attributes:
                report(f"the {role} texture of {material.label} needs {name}, which the mesh lacks")
            elif uv_set and defines.setdefault("SECOND_UV", name) != name:
                report(f"the {role} texture of {material.label} needs {name}, and only two UV sets are read")
            elif not role.endswith("normal") or surface:
                uv = "eg_at.second_uv" if uv_set else "eg_at.uv"
                defines[f"{role.upper()}_UV"] = uv if transform is None else f"eg_uv({uv}, {transform})"
                defines[f"{role.upper()}_MAP"] = f"texture(eg_map{unit}, EG_{role.upper()}_UV)"
        is_bumpy = "NORMAL_MAP" in defines or "CLEARCOAT_NORMAL_MAP" in defines
        define(HAS_TANGENT=is_bumpy and "TANGENT" in attributes and "NORMAL" in attributes)
        morphed |= {name: name for name in ["NORMAL", "TANGENT", "COLOR_0", "TEXCOORD_0"]}
        morphed[str(defines.get("SECOND_UV"))] = "SECOND_UV"

    if geometry.morphed:
        define(TARGETS=geometry.target_count, MORPHED_ATTRIBUTES=len(geometry.morphed))
        defines |= {
            f"MORPH_{morphed[name]}": slot for slot, name in enumerate(geometry.morphed) if name in morphed
        }
    return defines


def without_redeclarations(vertex: str, defines: dict[str, object]) -> str:
    """Return a user's vertex code without the attribute declarations that the built-in code also has."""
    names = ["POSITION", "NORMAL", "COLOR_0", "TEXCOORD_0"]
    if "HAS_TANGENT" in defines:
        names.append("TANGENT")
    if "SECOND_UV" in defines:
        names.append(str(defines["SECOND_UV"]))
    return re.sub(rf"\bin[ \t]+\w+[ \t]+({'|'.join(names)})[ \t]*;", "", vertex)
