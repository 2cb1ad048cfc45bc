"""VRM avatars, versions 0 and 1, and VRM animations."""

from ecs_gltf.formats.extensions.vrm.animation import VrmAnimation
from ecs_gltf.formats.extensions.vrm.mtoon import MToon
from ecs_gltf.formats.extensions.vrm.node_constraint import VrmNodeConstraint
from ecs_gltf.formats.extensions.vrm.spring_bone import VrmSpringBone
from ecs_gltf.formats.extensions.vrm.version_0 import Vrm0
from ecs_gltf.formats.extensions.vrm.version_1 import Vrm1

VRM_HANDLERS = (MToon, Vrm0, Vrm1, VrmSpringBone, VrmNodeConstraint, VrmAnimation)
