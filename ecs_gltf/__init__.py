"""glTF scenes as esper entities that animate, skin, collide and fall as ragdolls.

The names below are the public interface. Submodules other than `bundled`, `quat` and `shapes` are internal.
"""

from ecs_gltf.collector import importing as _importing

with _importing():  # Collections would take a fifth of the import, and find nothing.
    from ecs_gltf import bundled, quat, shapes
    from ecs_gltf.animation.baking.retargeting import retarget
    from ecs_gltf.animation.modifiers.face_components import Expressions, Gaze
    from ecs_gltf.animation.modifiers.ik.components import ChainIK, FootIK, LookAt, TwoBoneIK
    from ecs_gltf.animation.runtime.bulk import AnimationParameters
    from ecs_gltf.animation.runtime.events import AnimationEvent
    from ecs_gltf.animation.runtime.layer import AnimationLayer
    from ecs_gltf.animation.runtime.player import AnimationPlayer
    from ecs_gltf.animation.runtime.update_rate import UpdateRate
    from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace
    from ecs_gltf.asset.animation.clip import Channel, Clip
    from ecs_gltf.asset.animation.sampling import sample_clip
    from ecs_gltf.asset.animation.state_machine import State, StateMachine, Transition
    from ecs_gltf.asset.humanoid.mapping import Humanoid
    from ecs_gltf.asset.model.bounds import Bounds
    from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
    from ecs_gltf.asset.model.material import Material, Texture, TextureSource
    from ecs_gltf.asset.model.mesh import MeshData, Primitive
    from ecs_gltf.asset.model.panorama import Panorama
    from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, Scene, SkinData
    from ecs_gltf.asset.model.shader import Shader
    from ecs_gltf.asset.model.templates import Entity
    from ecs_gltf.asset.modifiers.expressions import Expression
    from ecs_gltf.asset.modifiers.node_constraints import NodeConstraint
    from ecs_gltf.asset.modifiers.springs import SpringBone, SpringCollider
    from ecs_gltf.asset.navigation import NavArea, NavLink, NavSurface
    from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
    from ecs_gltf.asset.physics.constraint import AxisLimit, Constraint, Drive
    from ecs_gltf.asset.report import AssetError, ImportReport, Issue
    from ecs_gltf.audio.api import Audio
    from ecs_gltf.audio.clip import SoundClip, load_sound
    from ecs_gltf.audio.components import EventSounds, ImpactSound, Sound
    from ecs_gltf.background import Loading
    from ecs_gltf.checking.check import check
    from ecs_gltf.collector import relaxed_gc
    from ecs_gltf.errors import DespawnedError, GraphicsError
    from ecs_gltf.formats.gltf.handler import Context, Element, Handler
    from ecs_gltf.formats.limits import Limits
    from ecs_gltf.formats.loading import load, load_async
    from ecs_gltf.formats.radiance import load_panorama
    from ecs_gltf.kernels.compiling.loader import warm_up
    from ecs_gltf.marks import transient
    from ecs_gltf.navigation.agent import NavAgent
    from ecs_gltf.navigation.api import Navigation
    from ecs_gltf.navigation.bulk import NavAgents
    from ecs_gltf.physics.api import Physics
    from ecs_gltf.physics.character.bulk import Controllers
    from ecs_gltf.physics.character.controller import CharacterController
    from ecs_gltf.physics.collision.hit import Hit, Hits
    from ecs_gltf.physics.constraints.connection import ConstraintBreak
    from ecs_gltf.physics.contacts import Contact
    from ecs_gltf.physics.ragdoll.component import Ragdoll
    from ecs_gltf.physics.triggers import TriggerEvent
    from ecs_gltf.render.renderer import Renderer
    from ecs_gltf.render.stats import FrameStats, RenderModel
    from ecs_gltf.rigging.auto import auto_ragdoll
    from ecs_gltf.saving.snapshots import Snapshot
    from ecs_gltf.scene.mesh.appearance import Appearance
    from ecs_gltf.scene.mesh.component import Mesh
    from ecs_gltf.scene.mesh.skin import Skin
    from ecs_gltf.scene.prefab.labels import Extras, Joint, Name
    from ecs_gltf.scene.prefab.prefab import Prefab
    from ecs_gltf.scene.tags import Tags
    from ecs_gltf.scene.transform.bulk import Transforms
    from ecs_gltf.scene.transform.component import Transform
    from ecs_gltf.systems.schedule import Stage
    from ecs_gltf.view.controllers import FlyCamera, FollowCamera, OrbitCamera
    from ecs_gltf.view.debug import Debug
    from ecs_gltf.view.effects import Effect
    from ecs_gltf.view.environment import Environment
    from ecs_gltf.view.gamepad import Gamepad
    from ecs_gltf.view.input import Input
    from ecs_gltf.view.text import Text
    from ecs_gltf.view.view import Ray, View
    from ecs_gltf.window.input_events import feed_input
    from ecs_gltf.window.loop import run
    from ecs_gltf.world import World

__all__ = [
    "AnimationEvent",
    "AnimationLayer",
    "AnimationParameters",
    "AnimationPlayer",
    "Appearance",
    "AssetError",
    "Audio",
    "AxisLimit",
    "Blend",
    "BlendSpace",
    "Bounds",
    "Camera",
    "ChainIK",
    "Channel",
    "CharacterController",
    "Clip",
    "Collider",
    "Constraint",
    "ConstraintBreak",
    "Contact",
    "Context",
    "Controllers",
    "Debug",
    "DespawnedError",
    "Drive",
    "Effect",
    "Element",
    "Entity",
    "Environment",
    "EventSounds",
    "Expression",
    "Expressions",
    "Extras",
    "FlyCamera",
    "FollowCamera",
    "FootIK",
    "FrameStats",
    "Gamepad",
    "Gaze",
    "GraphicsError",
    "Handler",
    "Hit",
    "Hits",
    "Humanoid",
    "ImpactSound",
    "ImportReport",
    "Input",
    "Issue",
    "Joint",
    "JointLimit",
    "Light",
    "Limits",
    "Loading",
    "LookAt",
    "Material",
    "Mesh",
    "MeshData",
    "ModelAsset",
    "Name",
    "NavAgent",
    "NavAgents",
    "NavArea",
    "NavLink",
    "NavSurface",
    "Navigation",
    "Node",
    "NodeConstraint",
    "OrbitCamera",
    "Panorama",
    "Physics",
    "Prefab",
    "Primitive",
    "Ragdoll",
    "Ray",
    "RenderModel",
    "Renderer",
    "RigidBody",
    "Scene",
    "Shader",
    "Skin",
    "SkinData",
    "Snapshot",
    "Sound",
    "SoundClip",
    "SpringBone",
    "SpringCollider",
    "Stage",
    "State",
    "StateMachine",
    "Tags",
    "Text",
    "Texture",
    "TextureSource",
    "Transform",
    "Transforms",
    "Transition",
    "TriggerEvent",
    "TwoBoneIK",
    "UpdateRate",
    "View",
    "World",
    "auto_ragdoll",
    "bundled",
    "check",
    "feed_input",
    "load",
    "load_async",
    "load_panorama",
    "load_sound",
    "quat",
    "relaxed_gc",
    "retarget",
    "run",
    "sample_clip",
    "shapes",
    "transient",
    "warm_up",
]
