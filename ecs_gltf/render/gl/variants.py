"""Chooses the parts of the mesh shaders that a geometry and a material need."""

import re
from collections.abc import Callable

from pyglet import gl

from ecs_gltf.kernels.render.draws import BLENDED, SKINNED
from ecs_gltf.render.gl.geometry import Geometry
from ecs_gltf.render.gl.materials import GpuMaterial

# A variant is these, and the SKINNED and BLENDED of a draw's flags.
DEPTH_ONLY = 16
HEAT_MAP = 32
FEEDBACK = 64


def defines_for(
    geometry: Geometry, finish: GpuMaterial, variant: int, complain: Callable[[str], None]
) -> dict[str, object]:
    """Meshes that need the same parts get equal results, and so share a program."""
    defines: dict[str, object] = {}

    def define(**wanted: object) -> None:
        defines.update({name: value if value is not True else 1 for name, value in wanted.items() if value})

    has = geometry.attributes
    shader = finish.shader
    surface = geometry.mode == gl.GL_TRIANGLES
    define(
        SKINNED=variant & SKINNED, DEPTH_ONLY=bool(variant & DEPTH_ONLY), HEAT_MAP=bool(variant & HEAT_MAP)
    )
    define(MORE_INFLUENCES=variant & SKINNED and geometry.more_influences)
    define(SURFACE=surface, POINTS=geometry.mode == gl.GL_POINTS)
    morphed = {name: name for name in ["POSITION"]}

    # The shadow of a plain, solid material needs nothing but positions.
    if shader or finish.alpha_mode == "mask" or not variant & DEPTH_ONLY:
        define(USER_VERTEX=bool(shader and shader.vertex), USER_FRAGMENT=bool(shader and shader.fragment))
        define(ALPHA_MASK=finish.alpha_mode == "mask", ALPHA_BLEND=finish.alpha_mode == "blend")
        define(BACK_THEN_FRONT=bool(variant & BLENDED) and finish.double_sided and surface)
        define(UNLIT=finish.unlit, HAS_NORMAL="NORMAL" in has)
        define(READS_COLOR="COLOR_0" in has, HAS_COLOR="COLOR_0" in has or bool(shader))
        define(READS_UV="TEXCOORD_0" in has and bool(shader or finish.uv_sets))
        define(HAS_UV="READS_UV" in defines or bool(shader))
        for role, uv_set in finish.uv_sets.items():
            name = f"TEXCOORD_{uv_set}"
            if name not in has:
                complain(f"the {role} texture of {finish.label} needs {name}, which the mesh lacks")
            elif uv_set and defines.setdefault("SECOND_UV", name) != name:
                complain(f"the {role} texture of {finish.label} needs {name}, and only two UV sets are read")
            elif role != "normal" or surface:
                defines[f"{role.upper()}_MAP"] = "eg_at.second_uv" if uv_set else "eg_at.uv"
        define(OCCLUSION_IS_PACKED=finish.packs_occlusion and "METALLIC_ROUGHNESS_MAP" in defines)
        define(HAS_TANGENT="NORMAL_MAP" in defines and "TANGENT" in has and "NORMAL" in has)
        morphed |= {name: name for name in ["NORMAL", "TANGENT", "COLOR_0", "TEXCOORD_0"]}
        morphed[str(defines.get("SECOND_UV"))] = "SECOND_UV"

    if geometry.morphed:
        define(TARGETS=geometry.target_count, MORPHED_ATTRIBUTES=len(geometry.morphed))
        defines |= {
            f"MORPH_{morphed[name]}": at for at, name in enumerate(geometry.morphed) if name in morphed
        }
    return defines


def without_redeclarations(vertex: str, defines: dict[str, object]) -> str:
    """A user's vertex code, less its declarations of attributes that the built-in code has too."""
    names = [
        "POSITION",
        "NORMAL",
        "COLOR_0",
        "TEXCOORD_0",
        *(["TANGENT"] if "HAS_TANGENT" in defines else []),
    ]
    names += [str(defines["SECOND_UV"])] if "SECOND_UV" in defines else []
    return re.sub(rf"\bin[ \t]+\w+[ \t]+({'|'.join(names)})[ \t]*;", "", vertex)
