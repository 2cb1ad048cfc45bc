"""Runs the export script in real Blender.

bpy needs its own numpy, so it lives in another environment, whose interpreter ECS_GLTF_BLENDER_PYTHON
names. One Blender builds every scene and writes down what happened, and a second tries the zip alone.
"""

import json
import math
import os
import struct
import subprocess
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from ecs_gltf.formats.extras import physics as reader
from ecs_gltf.formats.extras import tags

SCRIPT = Path(eg.__file__).with_name("blender.py")
PYTHON = os.environ.get("ECS_GLTF_BLENDER_PYTHON")

SESSION = """
import itertools, json, runpy, sys
from math import radians
from pathlib import Path

import bpy

script, out, addon = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
tool = runpy.run_path(script)
names = "blender_addon.bones", "blender_addon.tags", "formats.extras.tags"
bones, addon_tags, tags = tool["_import_modules"](*names)
keys, spellings = addon_tags.KEYS_INSIDE["physics"], {}
for spelling, key in keys.spellings.items():
    if spelling != "collider":
        spellings.setdefault(keys[key][0], []).append(spelling)
synonyms = {first: " ".join(others) for first, *others in spellings.values()}
facts = {"blocks": tags._BLOCKS, "synonyms": synonyms, "flat": tags._FLAT.pattern}
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]

def put(target, **values):
    for key, value in values.items():
        setattr(target, key, value)
    return target

def corners(size, centre):
    return list(itertools.product(*[(c - s / 2, c + s / 2) for s, c in zip(size, centre)]))

def add(name, data=None, at=(0, 0, 0), turn=(0, 0, 0), **more):
    obj = bpy.data.objects.new(name, data)
    scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    return put(obj, location=at, rotation_euler=[radians(a) for a in turn], **more)

def block(name, size=(1, 1, 1), centre=(0, 0, 0), **more):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(corners(size, centre), [], FACES)
    return add(name, mesh, **more)

def body(obj, shape="BOX", type="ACTIVE", **more):
    bpy.ops.rigidbody.object_add(type=type)
    put(obj.rigid_body, collision_shape=shape, **more)
    return obj

def limit(owner, space="LOCAL", **ranges):
    constraint = put(owner.constraints.new("LIMIT_ROTATION"), owner_space=space)
    for a, (low, high) in ranges.items():
        put(constraint, **{f"use_limit_{a}": True, f"min_{a}": radians(low), f"max_{a}": radians(high)})

def tie(name, type, first, second, at=(0, 0, 0), turn=(0, 0, 0), **settings):
    obj = add(name, None, at, turn)
    bpy.ops.rigidbody.constraint_add(type=type)
    constraint = put(obj.rigid_body_constraint, object1=first, object2=second)
    for key, value in settings.items():
        if key.startswith(("lin_", "ang_")):
            low, high = map(radians, value) if key.startswith("ang_") else value
            put(constraint, **{f"use_limit_{key}": True})
            put(constraint, **{f"limit_{key}_lower": low, f"limit_{key}_upper": high})
        else:
            setattr(constraint, key, value)
    return obj

LOCK = (0, 0)
crate = block("crate", (1, 2, 3), (0.5, 1, 1.5), at=(9, 0, 0), turn=(0, 0, 30), scale=(2, 2, 2))
body(crate, mass=12, friction=0.3, restitution=0.1)
body(block("ball", (1, 1, 1.5)), "SPHERE", kinematic=True)
body(block("pill", (0.4, 0.5, 2)), "CAPSULE")
body(block("ground", display_type="WIRE"), "MESH", "PASSIVE")
body(block("fence", hide_render=True), "CONVEX_HULL", "PASSIVE")
body(block("ghost"), collision_collections=[i in (0, 2) for i in range(20)])
shelf = put(bpy.data.collections.new("shelf"), hide_render=True, hide_viewport=True)
scene.collection.children.link(shelf)
shelved = body(block("shelved"), type="PASSIVE")
shelf.objects.link(shelved)
scene.collection.objects.unlink(shelved)
shelf.objects.link(put(bpy.data.objects.new("stored", None), location=(1, 2, 3)))
add("disabled", at=(1, 2, 3), hide_viewport=True)
attic = bpy.data.collections.new("attic")
shelf.children.link(attic)
attic.objects.link(put(bpy.data.objects.new("excluded", None), location=(1, 2, 3)))
bpy.context.view_layer.layer_collection.children["shelf"].children["attic"].exclude = True

body(block("typed"), mass=5)["physics"] = '{"type": "sphere", "friction": 1}'
body(block("typed_mass"), type="PASSIVE").data["physics"] = {"mass": 3}
body(block("typed_alias"))["collider"] = {"shape": "BOX", "box_half_extents": [1, 1, 1], "motion": "static"}

table = body(block("table"), "COMPOUND", mass=20, friction=0.9)
body(block("top", (2, 1, 0.1), at=(0, 0, 1), turn=(0, 0, 90), parent=table))
body(block("leg", (0.1, 0.1, 1), parent=table))

post = body(block("post", at=(20, 0, 0)), type="PASSIVE")
door = body(block("door", at=(1, 0, 0), parent=post))
tie("door_hinge", "HINGE", post, door, at=(21, 0, 5), ang_z=(-10, 40))
flap = body(block("flap", at=(30, 0, 0), turn=(0, 0, 90)))
tie("flap_hinge", "HINGE", flap, post, at=(30, 0, 0), turn=(0, 90, 0), ang_z=(-10, 40),
    disable_collisions=False)
tie("lamp_hook", "POINT", post, body(block("lamp", parent=post)), at=(20, 0, 0))
stick = body(block("stick", parent=post))
still = dict(lin_x=LOCK, lin_y=LOCK, lin_z=LOCK)
tie("gimbal", "GENERIC", stick, post, at=(20, 0, 0), ang_x=(-1, 2), ang_y=(-3, 4), ang_z=(-5, 6), **still)
limit(body(block("lid", turn=(0, 20, 0))), x=LOCK, y=(0, 90), z=LOCK)

body(block("drum"), "CYLINDER", linear_damping=0.5).modifiers.new("Round", "BEVEL")
body(block("damped"), linear_damping=0.5)["physics"] = {"linear_damping": 0.7}
tie("rail", "SLIDER", post, body(block("drawer")))
tie("far_hinge", "HINGE", post, body(block("gate")), at=(1, 0, 0))
tie("chain", "POINT", body(block("link_a")), body(block("link_b")))
tie("unticked", "FIXED", post, crate, enabled=False)
tie("idle", "FIXED", post, shelved)
tie("overruled", "FIXED", post, crate)["constraint"] = {"type": "ball", "body": "drum", "to": "post"}
tie("namesake", "POINT", post, crate)["constraint"] = "at night"
tie("one_ended", "SLIDER", body(block("world")), None, lin_x=(-1, 2))
body(block("spike", (2, 1, 3)), "CONE")
body(block("tapered"), "CYLINDER")["physics"] = {"radius": 2, "top_radius": 1}
body(block("bowl"), "MESH")
body(block("puck", lock_location=(False, False, True), lock_rotation=(True, True, False)))

add("sun", bpy.data.lights.new("sun", "SUN"))
add("eye", bpy.data.cameras.new("eye"))

rig = add("rig", bpy.data.armatures.new("rig"))
bpy.ops.object.mode_set(mode="EDIT")
PARENTS = dict(root=None, hips="root", spine="hips", arm="spine", hand="arm", tail="hips", crate="hips")
PARENTS |= dict(ear="spine", control="root", bare="hips")
for index, (name, parent) in enumerate(PARENTS.items()):
    bone = put(rig.data.edit_bones.new(name), head=(0, 0, index), tail=(0, 0, index + 0.5))
    put(bone, parent=parent and rig.data.edit_bones[parent], use_deform=name != "control")
bpy.ops.object.mode_set(mode="OBJECT")
for index, name in enumerate(PARENTS):
    if name not in ("root", "control", "bare"):
        skin = block(f"skin_{name}", (0.2, 0.2, 0.5), (0, 0, index + 0.25), parent=rig)
        skin.vertex_groups.new(name=name).add(range(8), 1, "REPLACE")
        skin.modifiers.new("Armature", "ARMATURE").object = rig
pose = rig.pose.bones
limit(pose["arm"], x=(-20, 90), y=(-30, 30), z=(-10, 45))
limit(pose["hand"], x=LOCK, y=LOCK, z=(-140, 5))
limit(pose["hand"], z=(-170, 0))
limit(pose["tail"], x=(0, 1))
limit(pose["ear"], "WORLD", x=(0, 1))
limit(pose["control"], x=(0, 1))
limit(pose["bare"], x=(0, 1))
pose["tail"]["joint_limit"] = {"type": "ball_socket", "swing": 25}
pose["crate"].bone["physics"] = {"type": "box", "size": [9, 9, 9]}
pose["crate"].bone["kept"] = 1
pose["crate"]["collider"] = {"type": "sphere", "radius": 0.25}
pose["crate"]["more"] = {"offset": [1.0, 2.0], "target": post}
for frame in (1, 3):
    pose["hips"].keyframe_insert("location", frame=frame)

# What Blender's exporter does not put back: the mode, the subframe, and a pose with no keys.
track = rig.animation_data.nla_tracks.new()
track.strips.new("stashed", 1, rig.animation_data.action.copy())
track.mute = True
scene.frame_set(1, subframe=0.5)
pose["ear"].location = (1, 2, 3)
bpy.context.view_layer.objects.active = rig
bpy.ops.object.mode_set(mode="POSE")

def state():
    to_json = bones._property_to_json
    owners = [*bpy.data.objects, *bpy.data.meshes, *bpy.data.scenes, *rig.data.bones, *pose]
    return {
        "properties": [json.dumps([o.name, dict(o.items())], default=to_json) for o in owners],
        "poses": [repr(o.matrix_basis) for o in (*bpy.data.objects, *pose)],
        "hidden": [o.hide_viewport for o in (*bpy.data.objects, *bpy.data.collections)],
        "rest": [rig.mode, scene.frame_float, bpy.data.filepath, scene.rigidbody_world.enabled],
    }

bpy.ops.wm.save_as_mainfile(filepath=str(out / "scene.blend"))
facts["before"] = state()
facts["notes"] = tool["export"](out / "scene.glb")
facts["after"] = state()

(out / "failed").mkdir()
(out / "failed/old.glb").write_text("old")
crate["broken"] = float("nan")
try:
    tool["export"](out / "failed/old.glb")
except tool["ExportError"] as error:
    facts["error"] = str(error)
del crate["broken"]
facts["after_failure"] = state()

def entries():
    return sum(f.__name__ == "menu_entry" for f in bpy.types.TOPBAR_MT_file_export._dyn_ui_initialize())

bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
body(block("only"), mass=7)
bpy.ops.preferences.addon_install(filepath=addon)
bpy.ops.preferences.addon_enable(module="blender")
facts["entries"] = [entries()]
facts["operator"] = list(bpy.ops.export_scene.ecs_gltf(filepath=str(out / "operator")))
try:
    bpy.ops.export_scene.ecs_gltf(filepath=str(out / "nowhere/operator.glb"))
except RuntimeError as error:
    facts["operator_error"] = str(error)
bpy.ops.preferences.addon_disable(module="blender")
facts["entries"].append(entries())
text = bpy.data.texts.load(script)
for _ in range(2):
    with bpy.context.temp_override(edit_text=text):
        bpy.ops.text.run_script()
facts["entries"].append(entries())
facts["text_editor"] = list(bpy.ops.export_scene.ecs_gltf(filepath=str(out / "text_editor")))

def shell(*arguments):
    sys.argv = ["blender", "scene.blend", "--background", "--python", script, "--", *arguments]
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        return stop.code

bpy.ops.wm.open_mainfile(filepath=str(out / "scene.blend"))
facts["shell"] = [shell(str(out / "shell.glb")), shell(), shell(str(out / "scene.blend"))]

def fresh():
    global scene
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene

def skeleton(names, tail):
    rig = add("rig", bpy.data.armatures.new("rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    for name in names:
        bone = put(rig.data.edit_bones.new(name), head=(0, 0, 0), tail=tail)
        bone.parent = None if name == names[0] else rig.data.edit_bones[names[0]]
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig

def fill(owner, properties):
    for key, value in properties.items():
        owner[key] = value

fresh()
cases = json.loads(sys.stdin.read())
for name, (own, shared) in cases["objects"].items():
    obj = body(block(name), mass=5)
    fill(obj, own)
    fill(obj.data, shared)
    limit(obj, x=(-10, 20), y=LOCK, z=LOCK)
for bone in skeleton(["top", *cases["bones"]], (0, 0, 1)).pose.bones[1:]:
    fill(bone.bone, cases["bones"][bone.name][0])
    fill(bone, cases["bones"][bone.name][1])
    limit(bone, x=(-10, 20), y=LOCK, z=LOCK)
tool["export"](out / "typed.glb")

fresh()
body(block("unread"))["Physics"] = "{type: box, mass: "
facts["unread_notes"] = tool["export"](out / "unread.glb")

fresh()
for name, shape, y in (("boxes", "BOX", 0), ("hulls", "CONVEX_HULL", 10)):
    whole = body(block(name, at=(0, y, 0)), "COMPOUND", mass=6)
    body(block(f"{name}_big", (2, 1, 1), parent=whole), shape)
    body(block(f"{name}_small", at=(3, 0, 0), turn=(0, 30, 0), parent=whole), shape)
whole = body(block("round", at=(0, 20, 0), scale=(2, 2, 2)), "COMPOUND")
body(block("knob", at=(0, 0, 3), scale=(3, 3, 3), parent=whole), "SPHERE")
body(block("bar", (1, 1, 4), turn=(0, 90, 0), parent=whole, hide_render=True), "CAPSULE")
body(block("tip", (1, 1, 2), turn=(90, 0, 0), parent=whole), "CONE")
tool["export"](out / "compounds.glb")

fresh()
rig = skeleton(["top", "limb"], (1, 0, 0))
limb = rig.pose.bones["limb"]
limit(limb, x=(-20, 70), y=(-15, 35), z=(-10, 45))
tool["export"](out / "limb.glb")
facts["limb"] = {}
for index, sign in itertools.product(range(3), (-1, 1)):
    put(limb, rotation_mode="XYZ", rotation_euler=[radians(85) * sign * (i == index) for i in range(3)])
    bpy.context.view_layer.update()
    turn = (limb.matrix @ limb.bone.matrix_local.inverted()).to_quaternion().to_exponential_map()
    facts["limb"][f"{'xyz'[index]}{sign:+}"] = list(turn)

# Each door reaches along +X from its hinge, and gravity along Y pulls it to a stop.
fresh()
frame = body(block("frame", at=(0, 0, -9)), type="PASSIVE")
doors = [body(block(name, (1, 0.1, 1), at=(0, 0, 3 * i))) for i, name in enumerate(("first", "second"))]
for door in doors:
    # Blender puts a body's weight at its origin, so there the hinge is beside it.
    door.location.x = 0.5
    pair = (door, frame) if door.name == "first" else (frame, door)
    tie(f"{door.name}_hinge", "HINGE", *pair, at=(0, 0, door.location.z), ang_z=(-20, 60))
facts["doors"] = {}
for pull in (-1, 1):
    scene.gravity = (0, 9.81 * pull, 0)
    for number in range(1, 100):
        scene.frame_set(number)
    facts["doors"][str(pull)] = [door.matrix_world.to_euler().z for door in doors]
    scene.frame_set(1)
for door in doors:
    door.location.x = 0
    for vertex in door.data.vertices:
        vertex.co.x += 0.5
tool["export"](out / "doors.glb")

# Each rig is a 2 kg block and a fixed plate, which is 0.3 m below it if they are to meet.
fresh()
scene.render.fps = 30
scene.rigidbody_world or bpy.ops.rigidbody.world_add()
scene.rigidbody_world.substeps_per_frame = 8
blocks = {}
for index, (name, case) in enumerate(cases["rigs"].items()):
    x, y = case.get("offset", (0.5, 0.2))
    plate = block(f"{name}_plate", (4, 4, 1), at=(0, 6 * index, case.get("plate_z", 3)))
    body(plate, type="PASSIVE", **case.get("plate", {}))
    mover = blocks[name] = block(name, (0.6, 0.4, 0.2), at=(x, 6 * index + y, 0), **case.get("object", {}))
    body(mover, **{"mass": 2, "linear_damping": 0.8, "angular_damping": 0.8} | case.get("body", {}))
    pair = (mover, plate) if case.get("is_first") else (plate, mover)
    for type, turn, settings in case.get("ties", ()):
        pivot = tie(f"{name}_{type}", type, *pair, at=(0, 6 * index, 0), turn=turn, **settings)
        put(pivot, **case.get("pivot", {}))
    if "slope" in case:
        put(mover, location=(0, 0, 0.6), parent=plate)
        plate.rotation_euler.y = radians(case["slope"])
tool["export"](out / "rigs.glb")
facts["rigs"] = {name: [] for name in blocks}
for number in range(1, 32):
    scene.frame_set(number)
    for name, mover in blocks.items() if number in (16, 31) else ():
        facts["rigs"][name].append([list(row) for row in mover.matrix_world])

fresh()
(out / "facts.json").write_text(json.dumps(facts))
"""

# A Blender that has only the zip. It first installs blender.py alone, which the zip must replace.
ZIP_SESSION = """
import json, runpy, shutil, sys
from pathlib import Path

import bpy

script, out, addon = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
sys.modules.update(dict.fromkeys(["ecs_gltf", "esper", "numba", "PIL"]))  # Importing any of these now fails.
facts = {}
bpy.ops.wm.read_factory_settings(use_empty=True)

sys.argv = ["blender", "--", "alone.glb"]
try:
    runpy.run_path(shutil.copy(script, out), run_name="__main__")
except SystemExit as stop:
    facts["alone_in_shell"] = stop.code
(out / "blender.py").unlink()
bpy.ops.preferences.addon_install(filepath=script)
try:
    bpy.ops.preferences.addon_enable(module="blender")
except RuntimeError as error:
    facts["alone_as_addon"] = str(error)

bpy.ops.preferences.addon_install(filepath=addon)
bpy.ops.preferences.addon_enable(module="blender")
bpy.ops.mesh.primitive_cube_add()
bpy.ops.rigidbody.object_add()
bpy.context.object.rigid_body.mass = 7
bpy.context.object["physics"] = "type=box; size=1,2,3"
facts["operator"] = list(bpy.ops.export_scene.ecs_gltf(filepath=str(out / "zip.glb")))

import blender
facts["notes"] = blender.export(out / "script.glb")
facts["source"] = blender.export.__code__.co_filename
[tags] = blender._import_modules("blender_addon.tags")
facts["parsed"] = tags.find_tags(dict(bpy.context.object.items()))["physics"].values
facts["modules"] = {name: repr(module) for name, module in sys.modules.items() if name.startswith("ecs_gltf")}
bpy.ops.preferences.addon_disable(module="blender")
(out / "facts.json").write_text(json.dumps(facts))
"""

RULES = {"friction_combine": "multiply", "restitution_combine": "multiply"}
PLAIN = {"friction": 0.5, "restitution": 0} | RULES
# By default a body keeps 96% of its speed after a second, and 90% of its spin.
DAMPED = {"linear_damping": round(-math.log(0.96), 6), "angular_damping": round(-math.log(0.9), 6)}
CUBE = {"type": "box", "size": [1, 1, 1], "center": [0, 0, 0]}
ROUND = {"radius": 0.5, "height": 1, "center": [0, 0, 0]}

# Typed on a 5 kg box with a Limit Rotation: on the object, on its mesh, and what the engine then has.
DERIVED = {"shape": "box", "mass": 5, "friction": 0.5, "motion": "dynamic", "max": 20}
BALL = {"shape": "sphere", "radius": 2}
HINGE = {"type": "hinge", "max": 77}
OBJECTS = {
    "case": ({" Physics": {"Type": "Ball", "RADIUS": 2, "Mass": "3 kg"}}, {}, BALL | {"mass": 3}),
    "flat": ({"physics.mass": 3, "physicsFriction": 1, "rigid_body_bounciness": 1}, {},
             {"mass": 3, "friction": 1, "restitution": 1}),
    "bare": ({"physics": "sphere", "Radius": 2, "mass": 3}, {}, BALL | {"mass": 3}),
    "beside": ({"physics": {"friction": 1}, "Mass": 3, "radius": 2}, {}, {"mass": 3, "friction": 1}),
    "ticked": ({"physics": True, "mass": 3}, {}, {"mass": 3}),
    "ticked_inside": ({"physics": {"type": True}}, {}, {}),
    "repr": ({"physics": "{'type': 'sphere', 'radius': 2, 'center': (0, 0, 0),}"}, {}, BALL),
    "unquoted": ({"physics": "{mass: 3, friction: .25}"}, {}, {"mass": 3, "friction": 0.25}),
    "braceless": ({"collider": "shape=ball; radius=2\nmass=3"}, {}, BALL | {"mass": 3}),
    "semicolons": ({"physics": "type=box; size=1,2,3"}, {}, {"size": (1, 2, 3)}),
    "decimal_comma": ({"physics": "mass=0,5; friction=1"}, {}, {"mass": 0.5, "friction": 1}),
    "bare_motion": ({"physics": "static"}, {}, {"motion": "static", "mass": None, "max": None}),
    "games_keys": ({"constraint": "at night", "physics_enabled": 1}, {}, {}),
    "other_size": ({"physics": {"radius": 2}}, {}, BALL),
    "half_extents": ({"physics": {"half_extents": 2}}, {}, {"size": (4, 4, 4)}),
    "active": ({"physics": {"motion": "Active"}}, {}, {}),
    "passive": ({"physics_motion": "PASSIVE"}, {}, {"motion": "static", "mass": None, "max": None}),
    "parts": ({"physics": '[{"type": "box", "mass": 1}, {"type": "ball", "mass": 2}]'}, {},
              {"shape": "compound", "mass": 3}),
    "on_mesh": ({"physics.friction": 1}, {"Physics": "mass=3; friction=0"}, {"mass": 3, "friction": 1}),
    "shape_on_mesh": ({}, {"physics": "sphere", "radius": 2}, BALL),
    "damped": ({"physics": "linear_damping=2; gravity_factor=0"}, {"physics.angular_damping": 3},
               {"linear_damping": 2, "angular_damping": 3, "gravity_factor": 0}),
    "games_damping": ({"physics": True, "linear_damping": 2}, {"physics_gravity_factor": 0},
                      DAMPED | {"gravity_factor": 1}),
    "nested": ({"physics": "{Joint Limit: {type: hinge, max: 77}}"}, {}, {"max": 77}),
    "flat_limit": ({"jointLimit": "hinge", "max": 77}, {}, {"max": 77}),
    "limit_on_mesh": ({}, {"Constraint": HINGE}, {"max": 77}),
    "no_limit": ({"joint_limit": False}, {}, {"max": None}),
}  # fmt: skip
# Typed on a bone with a Limit Rotation: on the bone, on its pose bone, and what the engine then has.
BONES = {
    "bone_flat": ({}, {"physics.radius": 2}, {"shape": "capsule", "radius": 2, "height": 1, "max": 20}),
    "bone_size": ({"Physics": "size=2"}, {}, {"shape": "box", "size": (2, 2, 2)}),
    "bone_stale": ({"Collider": "box", "size": 9}, {"physics": "sphere", "radius": 2}, BALL),
    "bone_new_limit": ({"physics": {"type": "ball", "radius": 2, "constraint": {"type": "ball"}}},
                       {"Joint Limit": HINGE}, BALL | {"max": 77}),
    "bone_old_limit": ({"physics": {"type": "box", "constraint": HINGE}},
                       {"physics": "type=ball; radius=2"}, BALL | {"max": 77}),
}  # fmt: skip

# Simulated both in Blender and in the engine. A tie is a type, its object's Euler angles, and its settings.
TILTED = (20, 35, 10)
STEEP = (70, 25, 10)
X_UP = (0, -90, 0)
UPRIGHT = (0, 0, 0)
CENTRED = {"offset": (0, 0)}
RIGID = {f"{kind}_{axis}": (0, 0) for kind in ("lin", "ang") for axis in "xyz"}
FREE = (1, -1)
STOPPED = {
    "hinge": {"ties": [("HINGE", STEEP, {"ang_z": (-20, 40)})]},
    "slider": {"ties": [("SLIDER", TILTED, {"lin_x": (-0.2, 0.5)})]},
    "piston": {"ties": [("PISTON", TILTED, {"lin_x": (-0.2, 0.5), "ang_x": (-15, 35)})]},
    "box": {"ties": [("GENERIC", TILTED,
                      RIGID | {"lin_x": (-0.1, 0.2), "lin_y": (-0.3, 0.1), "lin_z": (-0.2, 0.4)})]},
}  # fmt: skip
MOTORS = {
    "spinner": ("HINGE", UPRIGHT, {"use_motor_ang": True, "motor_ang_target_velocity": 1}),
    "weak_spinner": ("HINGE", UPRIGHT, {"use_motor_ang": True, "motor_ang_max_impulse": 0.05}),
    "lift": ("SLIDER", X_UP, {"use_motor_lin": True, "motor_lin_max_impulse": 100}),
    "weak_lift": ("SLIDER", X_UP, {"use_motor_lin": True, "motor_lin_max_impulse": 5}),
}
SPRING = RIGID | {"lin_z": FREE, "use_spring_z": True, "spring_stiffness_z": 60, "spring_damping_z": 3}
TORSION = RIGID | {"ang_y": FREE, "use_spring_ang_y": True, "spring_stiffness_ang_y": 10}
WEIGHT = 2 * 9.81 / (30 * 8)  # the impulse that holds the block up for a substep
RIGS = {
    "fixed": {"ties": [("FIXED", STEEP, {})]},
    "point": {"ties": [("POINT", STEEP, {})]},
    **STOPPED,
    **{f"first_{name}": rig | {"is_first": True} for name, rig in STOPPED.items()},
    **{f"mirrored_{name}": rig | {"object": {"scale": (1, -1, 1)}} for name, rig in STOPPED.items()},
    **{f"mirrored_pivot_{name}": rig | {"pivot": {"scale": (-1, 1, 1)}} for name, rig in STOPPED.items()},
    **{f"{kind.lower()}_{axis}": {"ties": [(kind, TILTED, RIGID | {f"ang_{axis}": (-10, 25)})]}
       for kind in ("GENERIC", "GENERIC_SPRING") for axis in "xyz"},
    **{name: CENTRED | {"ties": [(guide, turn, {}), ("MOTOR", X_UP, motor)]}
       for name, (guide, turn, motor) in MOTORS.items()},
    "spring": CENTRED | {"ties": [("GENERIC_SPRING", UPRIGHT, SPRING)]},
    "stopped_spring": CENTRED | {"ties": [("GENERIC_SPRING", UPRIGHT, SPRING | {"lin_z": (-0.1, 1)})]},
    "old_spring": CENTRED | {"ties": [("GENERIC_SPRING", UPRIGHT,
                                       SPRING | {"spring_type": "SPRING1", "spring_damping_z": 0.5})]},
    "torsion": {"ties": [("GENERIC_SPRING", UPRIGHT, TORSION)]},
    **{name: CENTRED | {"ties": [("FIXED", UPRIGHT, {"use_breaking": True, "breaking_threshold": impulse})]}
       for name, impulse in (("breaks", 0.9 * WEIGHT), ("holds", 1.1 * WEIGHT))},
    "levered_off": {"offset": (2, 0),
                    "ties": [("FIXED", UPRIGHT, {"use_breaking": True, "breaking_threshold": 1.5 * WEIGHT})]},
    "off": {"ties": [("FIXED", UPRIGHT, {"enabled": False})]},
    "passes": {"plate_z": -0.9, "ties": [("SLIDER", X_UP, {})]},
    "lands": {"plate_z": -0.9, "ties": [("SLIDER", X_UP, {"disable_collisions": False})]},
    "deadened": {"plate_z": -0.9, "body": {"restitution": 1}},
    "slides": {"slope": 20},
    "locked": {"object": {"lock_location": (False, False, True)}},
}  # fmt: skip


def read_glb(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


@pytest.fixture(scope="module")
def addon_zip(tmp_path_factory):
    path = tmp_path_factory.mktemp("addon") / "addon.zip"
    assert main(["blender-addon", "-o", str(path)]) == 0
    return path


def run_blender(session, addon_zip, tmp_path_factory, cases=""):
    """Run a session in a Blender with empty preferences, and return the folder that it wrote to."""
    if not PYTHON:
        pytest.skip("set ECS_GLTF_BLENDER_PYTHON to a Python that has bpy")
    out = tmp_path_factory.mktemp("blender")
    # The add-on must not be installed into the user's own Blender.
    env = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path_factory.mktemp("user"))}
    env.pop("BLENDER_USER_SCRIPTS", None)
    env.pop("PYTHONPATH", None)
    command = [PYTHON, "-c", session, str(SCRIPT), str(out), str(addon_zip)]
    done = subprocess.run(command, input=cases, capture_output=True, text=True, env=env, cwd=out, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return out


@pytest.fixture(scope="module")
def installed(addon_zip, tmp_path_factory):
    out = run_blender(ZIP_SESSION, addon_zip, tmp_path_factory)
    return SimpleNamespace(**json.loads((out / "facts.json").read_text()), out=out)


@pytest.fixture(scope="module")
def blender(addon_zip, tmp_path_factory):
    groups = {"objects": OBJECTS, "bones": BONES}
    typed = {key: {name: case[:2] for name, case in groups[key].items()} for key in groups}
    out = run_blender(SESSION, addon_zip, tmp_path_factory, json.dumps(typed | {"rigs": RIGS}))
    document = read_glb(out / "scene.glb")
    joints = {joint for skin in document["skins"] for joint in skin["joints"]}
    nodes = list(enumerate(document["nodes"]))
    return SimpleNamespace(
        **json.loads((out / "facts.json").read_text()),
        out=out,
        document=document,
        objects={node["name"]: node.get("extras", {}) for index, node in nodes if index not in joints},
        bones={node["name"]: node.get("extras", {}) for index, node in nodes if index in joints},
    )


def test_box_is_in_the_exported_frame_before_scale(blender):
    shape = {"type": "box", "size": [1, 3, 2], "center": [0.5, 1.5, -1]}
    material = RULES | {"friction": 0.3, "restitution": 0.1}
    assert blender.objects["crate"] == {"physics": shape | material | DAMPED | {"mass": 12}}


@pytest.mark.parametrize(
    ("name", "physics"),
    [
        ("ball", {"type": "sphere", "radius": 0.75, "center": [0, 0, 0], "motion": "kinematic"}),
        ("pill", {"type": "capsule", "radius": 0.25, "height": 1.5, "center": [0, 0, 0], "mass": 1}),
        ("ground", {"type": "mesh", "motion": "static", "visible": False}),
        ("fence", {"type": "convex", "motion": "static", "visible": False}),
        ("shelved", CUBE | {"motion": "static", "visible": False}),
        ("ghost", CUBE | {"mass": 1, "group": ["world", "collection_3"], "mask": ["world", "collection_3"]}),
        ("drum", {"type": "cylinder", **ROUND, "mass": 1, "linear_damping": round(math.log(2), 6)}),
        ("spike", {"type": "cone", **ROUND, "radius": 1, "height": 3, "mass": 1}),
        ("tapered", {"type": "cylinder", "radius": 2, "top_radius": 1, "mass": 1}),
        ("bowl", {"type": "concave", "mass": 1}),
        ("damped", CUBE | {"mass": 1, "linear_damping": 0.7}),
        ("puck", CUBE | {"mass": 1, "lock_position": "y", "lock_rotation": "xz"}),
    ],
)
def test_rigid_bodies(blender, name, physics):
    assert blender.objects[name] == {"physics": PLAIN | (DAMPED if "mass" in physics else {}) | physics}


def test_typed_tags_stay_as_typed_and_no_key_is_repeated(blender):
    assert blender.objects["typed"] == {
        "physics": '{"type": "sphere", "friction": 1}',
        "rigid_body": {"mass": 5, "restitution": 0} | RULES | DAMPED,
    }
    assert blender.objects["typed_mass"] == {"physics": PLAIN | CUBE | DAMPED | {"mass": 3}}
    assert blender.objects["typed_alias"] == {
        "collider": {"shape": "BOX", "box_half_extents": [1, 1, 1], "motion": "static"},
        "physics": PLAIN,
    }


def test_objects_disabled_in_viewports_keep_their_place(blender):
    places = {node["name"]: node.get("translation") for node in blender.document["nodes"]}
    assert [places[name] for name in ("stored", "disabled", "excluded")] == [[1, 3, -2]] * 3


def test_compound_takes_its_childrens_shapes_as_parts(blender):
    top = {"type": "box", "size": [1, 0.1, 2], "center": [0, 1, 0]}  # turned
    parts = [CUBE | {"size": [0.1, 1, 0.1]}, top]
    whole = {"parts": parts, "mass": 20, "friction": 0.9}
    assert blender.objects["table"]["physics"] == PLAIN | DAMPED | whole
    assert blender.objects["leg"] == blender.objects["top"] == {}


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        # Simulated in Blender, limits of -10 and 40 stop a first body at +40 and a second at +10.
        ("door", {"type": "hinge", "axis": [0, 1, 0], "min": -40, "max": 10}),
        # The hinge is along the world's X, which is the turned flap's -Y in Blender.
        ("flap", {"type": "hinge", "axis": [0, 0, 1], "min": -10, "max": 40}),
        ("lamp", {"type": "ball_socket"}),
        ("stick", {"type": "ball_socket", "swing_x": [-1, 2], "swing_z": [-4, 3], "twist": [-5, 6]}),
        ("lid", {"type": "hinge", "axis": [0, 0, -1], "min": -20, "max": 70}),
        *[(name, None) for name in ("drawer", "gate", "link_a", "link_b")],
    ],
)
def test_joints_between_objects(blender, name, limit):
    assert blender.objects[name].get("joint_limit") == limit


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("rail", {"type": "slider", "axis": [1, 0, 0], "body": "drawer", "to": "post"}),
        ("far_hinge", {"type": "hinge", "axis": [0, 1, 0], "body": "gate", "to": "post"}),
        ("chain", {"type": "ball", "body": "link_b", "to": "link_a"}),
        ("overruled", {"type": "ball", "body": "drum", "to": "post"}),
        *[(name, None) for name in ("door_hinge", "flap_hinge", "lamp_hook", "gimbal", "unticked", "idle")],
    ],
)
def test_what_no_joint_can_do_is_a_constraint(blender, name, tag):
    assert blender.objects[name].get("constraint") == tag


def test_constraint_with_one_object_holds_it_to_the_world_whatever_its_name(blender):
    nodes = eg.load(blender.out / "scene.glb", strict=True).asset.nodes
    constraint = next(node.constraint for node in nodes if node.name == "one_ended")
    assert (nodes[constraint.body].name, constraint.other) == ("world", None)
    # The world, as the second object, may move from -1 to 2 against the body.
    assert [(limit.min, limit.max) for limit in constraint.limits if limit.axes == "x"] == [(-2, 1)]


def test_constraint_spares_a_games_property_and_tells_an_object_from_a_bone(blender):
    nodes = eg.load(blender.out / "scene.glb", strict=True).asset.nodes
    pivot = next(node for node in nodes if node.name == "namesake")
    assert pivot.extras["constraint"] == "at night"
    [holder] = pivot.children
    [held] = [node for node in nodes if nodes[holder].constraint.body in node.children]
    assert (held.name, held.rigid_body.mass) == ("crate", 12)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("arm", {"type": "ball_socket", "swing_x": [-20, 90], "twist": [-30, 30], "swing_z": [-10, 45]}),
        ("hand", {"type": "hinge", "axis": [0, 0, 1], "min": -140, "max": 0}),
        ("tail", {"type": "ball_socket", "swing": 25}),
    ],
)
def test_limited_bones_get_a_joint_and_a_capsule(blender, name, limit):
    assert blender.bones[name] == {"joint_limit": limit, "physics": {"type": "capsule"}}


def test_only_the_topmost_skinned_bone_joins_the_limited_ones(blender):
    assert blender.bones["hips"] == {"physics": {"type": "capsule"}}
    assert [blender.bones[name] for name in ("root", "spine", "ear", "control")] == [{}] * 4


def test_bone_without_skin_is_sized_by_its_length(blender):
    assert blender.bones["bare"]["physics"] == {"type": "capsule", "radius": 0.1, "height": 0.5}


def test_pose_bone_tags_replace_stale_ones_on_a_bone_named_like_an_object(blender):
    assert blender.bones["crate"] == {
        "kept": 1,
        "collider": {"type": "sphere", "radius": 0.25},
        "more": {"offset": [1, 2], "target": {"name": "post", "type": "Object"}},
    }


def test_lights_cameras_and_clips_are_exported(blender):
    lights = blender.document["extensions"]["KHR_lights_punctual"]["lights"]
    assert [light["name"] for light in lights] == ["sun"]
    assert [camera["name"] for camera in blender.document["cameras"]] == ["eye"]
    assert len(blender.document["animations"]) == 2


def test_what_is_left_out_is_reported_by_name_and_nothing_else_is(blender):
    expected = [
        ("'drum'", "'Round'"),
        ("'unticked'", "is off"),
        ("'idle'", "must be dynamic"),
        ("'overruled'", "there already"),
        ("'one_ended'", "Blender ignores it"),
        ("'tail'", "there already"),
        ("'ear'", "Local Space"),
        ("'control'", "does not deform"),
        ("'bare'", "no skin"),
        ("'excluded'", "is exported"),
    ]
    for name, cause in expected:
        assert any(name in note and cause in note for note in blender.notes), (name, cause)
    assert len(blender.notes) == len(expected), blender.notes


def test_blend_data_is_unchanged(blender):
    assert blender.after == blender.before


def test_failed_export_changes_nothing(blender):
    assert "exporter failed" in blender.error
    assert blender.after_failure == blender.before
    assert {path.name: path.read_text() for path in (blender.out / "failed").iterdir()} == {"old.glb": "old"}


def test_add_on_exports_and_reports_failure(blender):
    assert blender.operator == ["FINISHED"]
    assert read_glb(blender.out / "operator.glb")["nodes"][0]["extras"]["physics"]["mass"] == 7
    assert "cannot write" in blender.operator_error


def test_menu_has_one_entry_when_enabled_none_when_disabled_and_one_after_two_runs(blender):
    assert blender.entries == [1, 0, 1]


def test_script_exports_from_the_text_editor(blender):
    assert blender.text_editor == ["FINISHED"]
    assert read_glb(blender.out / "text_editor.glb") == read_glb(blender.out / "operator.glb")


def test_zip_holds_the_loaders_own_parser_and_no_kernels(addon_zip):
    with zipfile.ZipFile(addon_zip) as archive:
        assert archive.read("blender/__init__.py") == SCRIPT.read_bytes()
        parser = "formats/extras/relaxed.py"
        assert archive.read(f"blender/{parser}") == (SCRIPT.parent / parser).read_bytes()
        assert [name for name in archive.namelist() if "kernels" in name] == []


def test_zip_installs_and_exports_with_nothing_but_blender(installed):
    assert installed.operator == ["FINISHED"]
    assert Path(installed.source).parts[-4:] == ("addons", "blender", "blender_addon", "exporter.py")
    assert read_glb(installed.out / "script.glb") == read_glb(installed.out / "zip.glb")
    assert installed.modules == {"ecs_gltf": "None"}  # as the session left it


def test_add_on_and_loader_agree_on_commas_between_semicolons(installed):
    [node] = eg.load(installed.out / "zip.glb", strict=True).asset.nodes
    assert installed.parsed == {"type": "box", "size": [1, 2, 3]}
    assert (node.collider.shape, node.collider.size) == ("box", (1, 2, 3))
    assert node.rigid_body.mass == 7
    assert installed.notes == []


def test_script_without_its_folders_says_what_to_do(installed):
    assert "ecs-gltf blender-addon" in installed.alone_in_shell
    assert "ecs-gltf blender-addon" in installed.alone_as_addon


def test_command_line(blender):
    fine, no_name, wrong_name = blender.shell
    assert fine is None
    assert read_glb(blender.out / "shell.glb")["nodes"] == blender.document["nodes"]
    assert no_name.startswith("usage")
    assert "must end in .glb" in wrong_name


def test_engine_loads_the_export_strictly(blender):
    eg.load(blender.out / "scene.glb", strict=True)


@pytest.mark.parametrize("name", [*OBJECTS, *BONES])
def test_every_spelling_wins_and_the_rest_is_derived(blender, name):
    nodes = eg.load(blender.out / "typed.glb", strict=True).asset.nodes
    node = next(node for node in nodes if node.name == name)
    expected = DERIVED | OBJECTS[name][2] if name in OBJECTS else BONES[name][2]
    found = vars(node.collider) | (vars(node.rigid_body) if node.rigid_body else {})
    found["max"] = node.joint_limit and round(math.degrees(node.joint_limit.max))
    assert {key: found[key] for key in expected} == expected


def test_script_knows_the_readers_spellings(blender):
    assert (blender.blocks, blender.flat) == (tags._BLOCKS, tags._FLAT.pattern)
    fields = {}
    for spelling, key in reader._PHYSICS_KEYS.spellings.items():
        fields.setdefault(reader._PHYSICS_KEYS[key][0], set()).add(spelling)
    known = [{key, *others.split()} for key, others in blender.synonyms.items()]
    # To the script, `collider` is always a block, and a bare one is a type.
    assert [names for names in fields.values() if len(names) > 1 and names - {"collider"} not in known] == []


def test_unreadable_tag_passes_through_alone(blender):
    assert read_glb(blender.out / "unread.glb")["nodes"][0]["extras"] == {"Physics": "{type: box, mass: "}
    assert ["cannot read" in note for note in blender.unread_notes] == [True]


def run(world, seconds):
    for _ in range(round(60 * seconds)):
        world.step(1 / 60)


@pytest.mark.parametrize(("name", "z"), [("boxes", 0), ("hulls", -10)])
def test_compound_balances_at_its_centre_of_volume(blender, name, z):
    # Volumes of 2 at x = 0 and of 1 at x = 3 balance at x = 1, where a blow gives 6 kg no spin.
    with eg.World(gravity=(0, 0, 0)) as world:
        whole = world.find(world.spawn(eg.load(blender.out / "compounds.glb", strict=True)), name)
        world.physics.apply_impulse(whole, (0, 6, 0), point=(1, 0, z))
        run(world, 1 / 30)
        assert world.physics.velocity(whole) == pytest.approx((0, 1, 0), abs=0.01)
        assert world.physics.angular_velocity(whole) == pytest.approx((0, 0, 0), abs=0.01)
        # The small cube is tilted by 30 degrees, so above its middle its top is 0.5 / cos 30 high.
        lift = world.get(whole, eg.Transform).world_position[1]
        hit = world.physics.raycast((3, 5, z), (0, -1, 0), 9)
        assert hit.point[1] - lift == pytest.approx(0.577, abs=0.01)
        assert hit.normal == pytest.approx((0.5, 0.866, 0), abs=0.02)


def test_round_parts_are_in_the_parents_units_and_a_hidden_one_stays_hidden(blender):
    extras = {node["name"]: node.get("extras") for node in read_glb(blender.out / "compounds.glb")["nodes"]}
    bar = {"type": "capsule", "radius": 0.5, "height": pytest.approx(3), "axis": [1, 0, 0]}
    assert extras["round"]["physics"]["parts"] == [
        bar | {"center": [0, 0, 0]},
        {"type": "sphere", "radius": 1.5, "center": [0, 3, 0]},
        {"type": "cone", **ROUND, "height": 2, "axis": [0, 0, 1]},
    ]
    assert extras["bar"]["physics"]["visible"] is False


@pytest.mark.parametrize(
    ("side", "degrees"), [("x-1", 20), ("x+1", 70), ("y-1", 15), ("y+1", 35), ("z-1", 10), ("z+1", 45)]
)
def test_lopsided_limit_stops_a_limb_where_blender_does(blender, side, degrees):
    x, y, z = np.degrees(blender.limb[side])
    stop = np.array([x, z, -y])  # Blender's turn from rest, about an axis of the game's world
    assert np.linalg.norm(stop) == pytest.approx(degrees, abs=0.01)
    axis = stop / degrees
    with eg.World(gravity=(0, 0, 0)) as world:
        root = world.spawn(eg.load(blender.out / "limb.glb", strict=True))
        limb = world.find(root, "limb")
        world.step(1 / 60)
        transform = world.get(limb, eg.Transform)
        rest = transform.world_matrix[:3, :3].copy()
        world.get(root, eg.Ragdoll).loosen(limb)
        arm = np.cross(axis, (1, 1, 1))
        for _ in range(240):  # A couple about the axis.
            for sign in (-1, 1):
                world.physics.apply_force(limb, sign * 15 * np.cross(axis, arm), point=sign * arm)
            world.step(1 / 60)
        turn = eg.quat.from_matrix(transform.world_matrix[:3, :3] @ rest.T)
    expected = eg.quat.from_axis_angle(axis, math.radians(degrees))
    assert math.degrees(2 * math.acos(min(abs(float(turn @ expected)), 1))) < 3


@pytest.mark.parametrize(("pull", "stops"), [(1, [60, 20]), (-1, [-20, -60])])
def test_doors_swing_as_in_blender(blender, pull, stops):
    # Both hinges say -20 to 60. One door is its hinge's first body, and the other its second.
    assert np.degrees(blender.doors[str(pull)]) == pytest.approx(stops, abs=2)
    with eg.World(gravity=(0, 0, -9.81 * pull)) as world:
        root = world.spawn(eg.load(blender.out / "doors.glb", strict=True))
        run(world, 4)
        doors = [world.get(world.find(root, name), eg.Transform).world_matrix for name in ("first", "second")]
        assert [math.degrees(math.atan2(-m[2, 0], m[0, 0])) for m in doors] == pytest.approx(stops, abs=2)


@pytest.fixture(scope="module")
def simulated(blender):
    """The world matrix of each rig's block in the engine after half a second and after one, with Z up."""
    to_y_up = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    poses = {name: [] for name in RIGS}
    with eg.World() as world:
        root = world.spawn(eg.load(blender.out / "rigs.glb", strict=True))
        for _ in range(2):
            run(world, 0.5)
            for name, matrices in poses.items():
                matrices.append(
                    to_y_up.T @ world.get(world.find(root, name), eg.Transform).world_matrix @ to_y_up
                )
    return poses


@pytest.mark.parametrize("name", RIGS)
def test_rig_moves_as_in_blender(blender, simulated, name):
    degrees = 5 if name == "levered_off" else 2  # Blender's weld gives a little spin before it breaks.
    for found, expected in zip(simulated[name], np.array(blender.rigs[name]), strict=True):
        # The engine breaks a constraint a step sooner, which is 4 cm after a second's fall.
        assert found[:3, 3] == pytest.approx(expected[:3, 3], abs=0.06)
        # Blender's simulation turns a mirrored body over as it starts, so only the line of each axis counts.
        cosines = (found[:3, :3] * expected[:3, :3]).sum(axis=0)
        assert (abs(cosines) if "mirrored" in name else cosines).min() > math.cos(math.radians(degrees))
