"""Finds what enters and leaves trigger volumes, which are never in the engine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import esper

from ecs_gltf import quat
from ecs_gltf.arrays import Array
from ecs_gltf.asset.physics.components import CompoundTrigger
from ecs_gltf.kernels.physics.bodies import LAST_FRAME, SEEN
from ecs_gltf.kernels.physics.proximity import find_in_triggers
from ecs_gltf.kernels.spatial.rays import BODY
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.collision.queries import TRIGGERS, Queries, form_of
from ecs_gltf.physics.events import EventQueue
from ecs_gltf.physics.physics_world import PhysicsWorld
from ecs_gltf.scene.transform.table import TransformTable


@dataclass(frozen=True)
class TriggerEvent:
    """`entity` has `entered` a trigger, or else left it. A character is one entity: that of its `Ragdoll`."""

    trigger: int
    entity: int
    entered: bool


def _name_of(trigger: Body) -> int:
    """Return the entity that a trigger's events name."""
    compound = esper.try_component(trigger.entity, CompoundTrigger)
    return compound.whole if compound and compound.whole else trigger.entity


class Triggers:
    """The entities inside each trigger, and the queue of their `TriggerEvent`s."""

    def __init__(self, world: PhysicsWorld, transforms: TransformTable, queries: Queries) -> None:
        self._queries = queries
        self._world = world
        self._transforms = transforms
        self.events = EventQueue[TriggerEvent]()
        self.inside: set[tuple[int, int]] = set()  # trigger and entity
        self._rows = rows_of([])
        self._version = self._tick = -1
        self._found = b""

    def watch(self, seconds: float) -> None:
        """Find what has entered, left or passed through in a frame. The transforms must be propagated."""
        table = self._world.table
        changed = self._version != self._world.version
        if not (table.triggers or self.inside) or not (changed or self._tick != self._transforms.tick):
            return
        if changed:
            self._rows = rows_of([body for body in table.triggers if body.present])
        self._version = self._world.version
        self._tick = self._transforms.tick
        tree = table.tree_over(self._rows, seconds)
        found = table.listed(find_in_triggers, table.pool.end, *tree, self._transforms.nodes, float(seconds))
        bounced = set(self._find_bounced())
        if not changed and not bounced and found.tobytes() == self._found and (found >= 0).all():
            return
        self._found = found.tobytes()
        pairs = [(_name_of(table.by_row[row]), owner) for row, owner in found.tolist()]
        before = self.inside
        self.inside = {(trigger, owner) for trigger, owner in pairs if owner >= 0}
        passed = bounced.union((trigger, ~owner) for trigger, owner in pairs if owner < 0)
        passed -= before | self.inside
        changes = (before - self.inside, False), (self.inside - before | passed, True), (passed, False)
        for changed_pairs, entered in changes:
            for trigger, entity in sorted(changed_pairs):
                self.events.send(TriggerEvent(trigger, entity, entered))

    def _find_bounced(self) -> Iterator[tuple[int, int]]:
        """Yield (trigger, entity) wherever a fast body crossed a trigger on its way to a contact, or back."""
        table = self._world.table
        centres = table.columns.state[:, LAST_FRAME, :3], table.columns.state[:, SEEN, :3]
        for contact in self._world.contacts.events.of_frame:
            for body in map(table.by_entity.get, (contact.a, contact.b) if contact.began else ()):
                if not (body and body.articulation and body.solid):
                    continue
                for centre in (one[body.row] for one in centres):
                    if math.dist(centre.tolist(), contact.point.tolist()) > 2 * body.solid.reach:
                        for trigger in self._triggers_between(body, centre, contact.point):
                            yield _name_of(trigger), body.owner

    def _triggers_between(self, body: Body, start: Array, end: Array) -> list[Body]:
        """Return the triggers that a body would set off on a straight line."""
        if not self._world.table.triggers:
            return []
        line = form_of((0, math.dist(start, end) / 2, 0), 0, quat.between((0, 1, 0), end - start).tolist())
        place = (*(start + end) / 2, 0, 0, 0, 0, body.mask, self._transforms.rows[body.owner])
        rows = self._queries.overlap_rows(place, TRIGGERS, line)[:, BODY]
        triggers = (self._world.table.by_row[int(row)] for row in rows)
        return [trigger for trigger in triggers if trigger.mask & body.groups]
