"""The section of the active camera and the environment."""

from dataclasses import fields
from typing import Any

from ecs_gltf.saving.file.reader import Reader, numbers
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.view.controllers import FollowCamera
from ecs_gltf.view.environment import Environment
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.view import View


class ViewSection(Section):
    name = "view"
    saves = (View, Environment)
    derives = (CameraLightTable,)

    def __init__(self, view: View, table: CameraLightTable, environment: Environment) -> None:
        self._view = view
        self._table = table
        self._environment = environment

    def write(self, writer: Writer) -> Any:
        followers = ((entity, one.get(FollowCamera)) for entity, one in self._table.controlled.items())
        return {
            "camera": self._view._chosen,
            "fallback_camera": self._view._fallback_camera,
            "environment": writer.argument(self._environment),
            "focus": {
                str(entity): camera._focus.tolist()
                for entity, camera in followers
                if camera and camera._focus is not None and entity in writer.living
            },
        }

    def read(self, data: Any, reader: Reader) -> None:
        def focus(entity: int, point: Any) -> None:
            if camera := self._table.controlled.get(entity, {}).get(FollowCamera):
                camera._focus = numbers(point, 3)

        chosen = (
            None if data[name] is None else reader.entity(data[name])
            for name in ("camera", "fallback_camera")
        )
        self._view._chosen, self._view._fallback_camera = chosen
        saved = reader.value(data["environment"], is_argument=True)
        for field in fields(Environment):
            setattr(self._environment, field.name, getattr(saved, field.name))
        reader.each(data["focus"], "/view/focus", focus)
