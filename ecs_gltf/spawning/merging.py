"""The three-way merge of an entity's per-instance components, for hot reloading."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import esper

from ecs_gltf.asset.model.templates import (
    DeferredConstructor,
    Resolver,
    comparable_form,
    component_type,
    instantiate,
)
from ecs_gltf.scene.prefab.layout import Layout


class Exported(NamedTuple):
    """The component templates that one export gives an entity, and the resolver of their node references."""

    templates: dict[type, Any]
    resolve: Resolver

    @classmethod
    def at(cls, layout: Layout, place: int | None, entities: Sequence[int]) -> "Exported":
        """Return the templates at a place in a layout. A `place` of None has no templates."""
        templates = layout.templates.get(-1 if place is None else place, ())
        return cls({component_type(template): template for template in templates}, layout.resolver(entities))


def set_component(entity: int, kind: type, component: object) -> None:
    """Set an entity's component of type `kind`, or remove it if `component` is None."""
    if component is None:
        esper.try_remove_component(entity, kind)
    else:
        esper.add_component(entity, component)


def merge_templates(entity: int, old: Exported, new: Exported, made: dict[tuple[int, type], Any]) -> None:
    """Apply the changes between two exports' templates to an entity's components.

    `made` records the components that came from the file, and is updated. A component that the game has
    added, replaced or removed is left alone.
    """
    for kind in old.templates.keys() | new.templates.keys():
        was = old.templates.get(kind)
        now = new.templates.get(kind)
        live = esper.try_component(entity, kind)
        if live is not made.get((entity, kind)):
            continue
        if comparable_form(was, old.resolve) == comparable_form(now, new.resolve):
            continue
        fresh = instantiate(now, new.resolve)
        if live is not None and isinstance(was, DeferredConstructor) and isinstance(now, DeferredConstructor):
            fields = {
                name: getattr(fresh, name)
                for name in was.arguments.keys() | now.arguments.keys()
                if (name in was.arguments, comparable_form(was.arguments.get(name), old.resolve))
                != (name in now.arguments, comparable_form(now.arguments.get(name), new.resolve))
            }
            fresh = _with_fields(live, fields)
        elif fresh is not None and (take_settings := getattr(live, "_take_settings", None)):
            fresh = take_settings(fresh)  # It holds the game's state as well.
        made[entity, kind] = fresh
        set_component(entity, kind, fresh)


def _with_fields(component: Any, fields: dict[str, Any]) -> Any:
    """Return a dataclass with `fields` set: a copy if it is frozen, or else the same object."""
    if component.__dataclass_params__.frozen:
        return dataclasses.replace(component, **fields)
    for name, value in fields.items():
        setattr(component, name, value)
    return component
