"""Brings the components that a file gave an entity from one export to the next."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import esper

from ecs_gltf.asset.model.templates import Construction, Resolver, essence_of, kind_of, made_from
from ecs_gltf.scene.prefab.layout import Layout


class Exported(NamedTuple):
    """What one export gives an entity."""

    templates: dict[type, Any]
    resolve: Resolver

    @classmethod
    def at(cls, layout: Layout, place: int | None, entities: Sequence[int]) -> "Exported":
        templates = layout.own.get(-1 if place is None else place, ())
        return cls({kind_of(one): one for one in templates}, layout.resolver(entities))


def put(entity: int, kind: type, component: object) -> None:
    if component is None:
        esper.try_remove_component(entity, kind)
    else:
        esper.add_component(entity, component)


def merge_own(entity: int, old: Exported, new: Exported, made: dict[tuple[int, type], Any]) -> None:
    """`made` has those that came from the file. Any other is the game's, and so is the lack of one."""
    for kind in old.templates.keys() | new.templates.keys():
        was = old.templates.get(kind)
        now = new.templates.get(kind)
        live = esper.try_component(entity, kind)
        if live is not made.get((entity, kind)) or essence_of(was, old.resolve) == essence_of(
            now, new.resolve
        ):
            continue
        fresh = made_from(now, new.resolve)
        if live is not None and isinstance(was, Construction) and isinstance(now, Construction):
            fields = {
                name: getattr(fresh, name)
                for name in was.arguments.keys() | now.arguments.keys()
                if (name in was.arguments, essence_of(was.arguments.get(name), old.resolve))
                != (name in now.arguments, essence_of(now.arguments.get(name), new.resolve))
            }
            fresh = _changed(live, fields)
        made[entity, kind] = fresh
        put(entity, kind, fresh)


def _changed(component: Any, fields: dict[str, Any]) -> Any:
    if component.__dataclass_params__.frozen:
        return dataclasses.replace(component, **fields)
    for name, value in fields.items():
        setattr(component, name, value)
    return component
