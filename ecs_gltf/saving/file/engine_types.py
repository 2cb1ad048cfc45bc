"""The engine's types that a file can hold. Each is stored as the arguments of its constructor."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ecs_gltf.animation.modifiers.face_components import Expressions, Gaze
from ecs_gltf.animation.modifiers.ik.components import ChainIK, FootIK, LookAt, TwoBoneIK
from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.animation.runtime.update_rate import UpdateRate
from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace
from ecs_gltf.asset.animation.clip import Channel, Clip
from ecs_gltf.asset.animation.state_machine import State, StateMachine, Transition
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.material import Material, Texture, TextureSource
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.modifiers.expressions import Expression
from ecs_gltf.asset.modifiers.node_constraints import NodeConstraint
from ecs_gltf.asset.modifiers.springs import SpringBone, SpringCollider
from ecs_gltf.asset.navigation import NavArea, NavLink, NavSurface
from ecs_gltf.asset.physics.components import Collider, CompoundTrigger, JointLimit, RigidBody, StartsLimp
from ecs_gltf.asset.physics.constraint import AxisLimit, Constraint, Drive
from ecs_gltf.asset.physics.height_grid import HeightGrid
from ecs_gltf.audio.components import EventSounds, ImpactSound, Sound
from ecs_gltf.navigation.agent import NavAgent
from ecs_gltf.physics.character.controller import CharacterController
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.scene.mesh.appearance import Appearance
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.prefab.labels import Extras, Joint, Name
from ecs_gltf.scene.tags import Tags
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.view.controllers import FlyCamera, FollowCamera, OrbitCamera
from ecs_gltf.view.environment import Environment
from ecs_gltf.view.text import Text

# The arguments that may name entities.
ENTITY_ARGUMENTS = {"body", "other", "whole", "to", "goal", "source", "node", "center", "tail", "joints"}
ENTITY_ARGUMENTS |= {"target", "pole", "upper", "lower", "feet"}


class Recipe(NamedTuple):
    """How to take an object of the engine's apart, and make it again."""

    arguments: Callable[[Any], dict[str, Any]]
    make: Callable[..., Any]


def _changed_fields(item: Any) -> dict[str, Any]:
    """Return a dataclass's arguments, without those that have their defaults."""
    values = ((field, getattr(item, field.name)) for field in dataclasses.fields(item) if field.init)
    return {
        field.name: value
        for field, value in values
        if not (isinstance(value, type(field.default)) and value == field.default)
    }


def _properties(names: str, item: Any) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names.split()}


def _texture_source(**arguments: Any) -> TextureSource:
    if "path" in arguments:
        raise ValueError("a saved game cannot name an image file")
    return TextureSource(**arguments)


def _tied(*_: Any, **__: Any) -> Any:
    raise TypeError("an AnimationPlayer can be stored only while it is on an entity")


_DATACLASSES = (
    *(Joint, Camera, Light, Text, OrbitCamera, FlyCamera, FollowCamera, Environment),
    *(MeshData, Primitive, Material, Texture),
    *(Clip, Channel, Blend, BlendSpace, State, Transition, StateMachine, UpdateRate),
    *(TwoBoneIK, LookAt, ChainIK, FootIK, SpringBone, SpringCollider, NodeConstraint, Expression, Gaze),
    *(Collider, RigidBody, JointLimit, CompoundTrigger, StartsLimp, Constraint, AxisLimit, Drive),
    *(CharacterController, NavAgent, NavArea, NavLink, NavSurface),
    *(Sound, EventSounds, ImpactSound),
)
RECIPES: dict[type, Recipe] = {kind: Recipe(_changed_fields, kind) for kind in _DATACLASSES} | {
    Transform: Recipe(partial(_properties, "position rotation scale"), Transform),
    Mesh: Recipe(partial(_properties, "data weights"), Mesh),
    Skin: Recipe(partial(_properties, "joints inverse_binds name dual_quaternion"), Skin),
    Appearance: Recipe(partial(_properties, "visible tint material casts_shadow"), Appearance),
    Extras: Recipe(partial(_properties, "value"), Extras),
    HeightGrid: Recipe(partial(_properties, "heights"), HeightGrid),
    Name: Recipe(lambda name: {"value": str(name)}, lambda value: Name(value)),
    Tags: Recipe(lambda tags: {"names": sorted(tags)}, Tags),
    Expressions: Recipe(lambda face: {"definitions": face.definitions, "weights": dict(face)}, Expressions),
    TextureSource: Recipe(_changed_fields, _texture_source),
    Ragdoll: Recipe(lambda ragdoll: {}, Ragdoll),
    AnimationPlayer: Recipe(_tied, _tied),
}
ENGINE_NAMES = {kind: f"eg.{kind.__name__}" for kind in RECIPES}
ENGINE_TYPES = {name: kind for kind, name in ENGINE_NAMES.items()}
