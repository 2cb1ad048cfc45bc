"""The section of the bones that physics has, and of the ragdolls that are getting up."""

import math
from collections.abc import Iterable
from dataclasses import astuple
from typing import Any

import esper
import numpy as np

from ecs_gltf.physics.hooks import has_ragdoll
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.physics.ragdoll.getting_up import Recoveries
from ecs_gltf.physics.ragdoll.muscles import Muscle
from ecs_gltf.physics.ragdoll.pins import Pin
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.saving.file.catalogue import UnmatchedError
from ecs_gltf.saving.file.reader import Reader, number, numbers
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.saving.sections.transforms import entry_of, take_entry
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage


class RagdollsSection(Section):
    name = "ragdolls"
    saves = (RagdollTable, Recoveries)

    def __init__(
        self, storage: Storage, instances: Instances, ragdolls: RagdollTable, recoveries: Recoveries
    ) -> None:
        self._storage = storage
        self._table = storage.transforms
        self._instances = instances
        self._ragdolls = ragdolls
        self._recoveries = recoveries

    def write(self, writer: Writer) -> Any:
        present = {}
        for entity, components in writer.living.items():
            is_given = self._instances.is_root(entity) and has_ragdoll(self._instances.layout_of(entity))
            if is_given != (Ragdoll in components):
                present[str(entity)] = not is_given
        parts = {
            str(entity): self._describe(entity, writer)
            for entity in self._ragdolls.parts
            if entity in writer.living
        }
        recovering = {
            str(node["entity"]): {
                "seconds": node["length"],
                "elapsed": node["elapsed"],
                **entry_of(fallen.tolist()),
            }
            for node, fallen in zip(self._recoveries.nodes, self._recoveries.fallen, strict=True)
            if node["entity"] in writer.living
        }
        entities = self._table.entities
        rising = {
            str(root): {
                str(entities[row]): height for row, height in zip(one.bones, one.lay_at.tolist(), strict=True)
            }
            for root, one in self._recoveries.risers.items()
            if root in writer.living
        }
        shifts = {root: self._recoveries.risers[int(root)].shift.tolist() for root in rising}
        return {
            "present": present,
            "simulated": parts,
            "recovering": recovering,
            "rising": rising,
            "shifts": shifts,
        }

    def _describe(self, entity: int, writer: Writer) -> dict[str, Any]:
        part = self._ragdolls.parts[entity]
        stance = self._ragdolls.stances.get(entity)
        animated = self._table.nodes.animated
        return {
            "whole": part.whole,
            "pin": part.pin and {"break_impulse": writer.value(part.pin.break_impulse)},
            "stance": stance and {"root": stance[0].tolist(), "top": stance[1].tolist()},
            "muscles": {
                str(bone): writer.argument(astuple(muscle))
                for bone, muscle in part.muscles.items()
                if bone in writer.living
            },
            "animated": {
                str(node): entry_of(animated[self._table.rows[node]].tolist())
                for node in sorted(part.nodes)
                if node in writer.living
            },
        }

    def read(self, data: Any, reader: Reader) -> None:
        def set_present(entity: int, is_present: bool) -> None:
            esper.add_component(entity, Ragdoll()) if is_present else esper.try_remove_component(
                entity, Ragdoll
            )

        def recover(node: int, entry: Any) -> None:
            fallen = self._table.local[self._table.rows[node]].copy()
            take_entry(entry, fallen)
            self._recoveries.resume(node, number(entry["seconds"], 0), number(entry["elapsed"], 0), fallen)

        def hold_up(root: int, lay_at: Any) -> None:
            heights = {reader.entity(bone): number(height) for bone, height in lay_at.items()}
            if heights and heights.keys() <= set(self._recoveries.nodes["entity"].tolist()):
                self._recoveries.keep_above_ground(root, [*heights], np.array([*heights.values()], float))

        def hold_off(root: int, shift: Any) -> None:
            if riser := self._recoveries.risers.get(root):
                riser.shift[:] = numbers(shift, 3)

        reader.each(data["present"], "/ragdolls/present", set_present)
        self._storage.sync()
        for entity in [*self._ragdolls.parts]:  # Their prefabs start them limp.
            self._ragdolls.resume(entity, {}, whole=False, pin=None)
        reader.each(
            data["simulated"], "/ragdolls/simulated", lambda one, entry: self._resume(one, entry, reader)
        )
        reader.each(data["recovering"], "/ragdolls/recovering", recover)
        reader.each(data["rising"], "/ragdolls/rising", hold_up)
        reader.each(data.get("shifts", {}), "/ragdolls/shifts", hold_off)

    def _resume(self, entity: int, entry: Any, reader: Reader) -> None:
        if not esper.has_component(entity, Ragdoll):
            raise UnmatchedError(f"{self._storage.describe(entity)} no longer has a Ragdoll")
        muscles = {}
        for bone, (strength, goal, rate, left) in reader.value(entry["muscles"], is_argument=True).items():
            left = left if left == math.inf else number(left)
            muscles[reader.entity(bone)] = Muscle(
                number(strength, -0.001, 1.001), number(goal, 0, 1), number(rate, 0), left
            )
        pin = None
        if entry["pin"]:
            most = reader.value(entry["pin"]["break_impulse"])
            pin = Pin(self._table.rows[entity], most if most in (None, math.inf) else number(most, 0))
        self._ragdolls.resume(entity, muscles, whole=bool(entry["whole"]), pin=pin)
        if stance := entry["stance"]:
            matrix, top = numbers(stance["root"], 4, 4), numbers(stance["top"], 4)
            self._ragdolls.stances[entity] = matrix.astype(np.float32), top.astype(np.float32)
        reader.each(
            entry["animated"],
            f"/ragdolls/simulated/{entity}/animated",
            lambda node, pose: take_entry(pose, self._table.nodes.animated[self._table.rows[node]]),
        )

    def essence(self) -> Iterable[Any]:
        for entity, part in self._ragdolls.parts.items():
            yield [
                entity,
                part.whole,
                part.pin is not None,
                *(muscle.strength for muscle in part.muscles.values()),
            ]
        yield self._recoveries.nodes["elapsed"]
