"""The sections of how character controllers and agents are moving, and of the navigation mesh's recipe."""

from collections.abc import Iterable, Mapping
from typing import Any

from ecs_gltf.kernels.navigation.crowd import tables as agent_columns
from ecs_gltf.kernels.physics.character import tables as controller_columns
from ecs_gltf.navigation.api import Navigation, recipe_of
from ecs_gltf.navigation.bulk import NavAgents
from ecs_gltf.navigation.crowd import Crowd
from ecs_gltf.navigation.markers import Markers
from ecs_gltf.navigation.table import AgentTable
from ecs_gltf.physics.character.bulk import Controllers
from ecs_gltf.physics.character.table import ControllerTable
from ecs_gltf.saving.file.reader import Reader, number, numbers
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section

_LARGEST = 1e12
_RECIPE = ("radius", "height", "step_height", "max_slope")


class _Motion:
    """The fields and the vectors of a table's rows that a file holds."""

    def __init__(self, fields: tuple[str, ...], **vectors: int) -> None:
        self._fields = fields
        self._vectors = vectors

    def write(self, table: Any, components: Mapping[int, Any], writer: Writer) -> dict[str, Any]:
        return {
            str(entity): {name: float(table.rows[name][one._row]) for name in self._fields}
            | {name: table.vectors[one._row, at : at + 3].tolist() for name, at in self._vectors.items()}
            for entity, one in components.items()
            if entity in writer.living
        }

    def take(self, table: Any, component: Any, entry: Any) -> None:
        for name in self._fields if component else ():
            table.rows[name][component._row] = number(entry[name], -_LARGEST, _LARGEST)
        for name, at in self._vectors.items() if component else ():
            table.vectors[component._row, at : at + 3] = numbers(
                entry[name], 3, least=-_LARGEST, most=_LARGEST
            )


_CONTROLLER = _Motion(
    ("speed", "vertical_speed", "platform_lift", "root_motion_height"),
    feet=controller_columns.FEET,
    ground_point=controller_columns.GROUND_POINT,
    ground_normal=controller_columns.GROUND_NORMAL,
    velocity=controller_columns.VELOCITY,
    walk_velocity=controller_columns.WALK_VELOCITY,
    platform_velocity=controller_columns.PLATFORM_VELOCITY,
)
_AGENT = _Motion(("arrived", "unreachable", "is_driving"), velocity=agent_columns.VELOCITY)


class ControllersSection(Section):
    name = "controllers"
    saves = (ControllerTable,)
    derives = (Controllers,)

    def __init__(self, table: ControllerTable) -> None:
        self._table = table

    def write(self, writer: Writer) -> Any:
        entries = _CONTROLLER.write(self._table, self._table.controllers, writer)
        for key, entry in entries.items():
            ground = self._table.controllers[int(key)].ground
            entry["ground"] = ground and ground.entity
        return entries

    def read(self, data: Any, reader: Reader) -> None:
        """Nothing can be taken yet, since what they stand on has no bodies."""

    def finish(self, data: Any, reader: Reader) -> None:
        def take(entity: int, entry: Any) -> None:
            _CONTROLLER.take(self._table, controller := self._table.controllers.get(entity), entry)
            if controller and entry["ground"] is not None:
                self._table.stand(controller, reader.entity(entry["ground"]))

        reader.each(data, "/controllers", take)

    def essence(self) -> Iterable[Any]:
        end = len(self._table.nodes)
        return self._table.vectors[:end], self._table.rows["vertical_speed"][:end]


class NavigationSection(Section):
    name = "navigation"
    saves = (Navigation, AgentTable)
    derives = (NavAgents, Markers, Crowd)

    def __init__(self, navigation: Navigation, agents: AgentTable) -> None:
        self._navigation = navigation
        self._agents = agents

    def write(self, writer: Writer) -> Any:
        baked = None
        if level := self._navigation._level:
            recipe = level.recipe
            bounds = None if recipe.bounds is None else [[x, 0, z] for x, z in recipe.bounds.tolist()]
            baked = {name: getattr(recipe, name) for name in _RECIPE} | {
                "cell_size": recipe.cell,
                "bounds": bounds,
            }
        agents = _AGENT.write(self._agents, self._agents.agents, writer)
        return {"baked": baked, "agents": agents, "random": self._navigation._random.bit_generator.state}

    def read(self, data: Any, reader: Reader) -> None:
        table = self._agents
        reader.each(
            data["agents"],
            "/navigation/agents",
            lambda one, entry: _AGENT.take(table, table.agents.get(one), entry),
        )
        self._navigation._random.bit_generator.state = data["random"]

    def finish(self, data: Any, reader: Reader) -> None:
        if baked := data["baked"]:
            options = {name: baked[name] for name in (*_RECIPE, "cell_size", "bounds")}
            with reader.tolerating("/navigation/baked"):
                self._navigation._level = self._navigation._baked(recipe_of(**options), None)
        with reader.tolerating("/navigation/agents"):
            self._agents.bind_parameters()

    def essence(self) -> Iterable[Any]:
        rows, vectors, *_ = self._agents.columns
        return vectors, *(rows[name] for name in ("speed", "has_goal", "target", "arrived", "polygon"))
