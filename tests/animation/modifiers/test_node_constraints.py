import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, Gltf, close, issues, place, prefab, same_rotation, transform, turn

X, Y, Z = np.eye(3)
REST = turn((1, 2, 3), 50)


@pytest.fixture
def nodes(world):
    model = prefab(
        [eg.Node(rotation=REST, children=[3]), eg.Node(rotation=turn(Z, 90)), eg.Node(), eg.Node(position=Y)]
    )
    root = world.spawn(model, rotation=turn(X, 20), scale=(-2, 2, 2))
    return [world.find(root, node=index) for index in range(4)]


def test_a_rotation_is_copied_from_rest_to_rest_along_a_chain_in_any_order(world, nodes):
    esper.add_component(nodes[2], eg.NodeConstraint(nodes[1], weight=0.5))
    esper.add_component(nodes[1], eg.NodeConstraint(nodes[0]))
    transform(world, nodes[0]).rotation = eg.quat.multiply(REST, turn(X, 60))
    world.step(DT)
    same_rotation(transform(world, nodes[1]).rotation, eg.quat.multiply(turn(Z, 90), turn(X, 60)))
    same_rotation(transform(world, nodes[2]).rotation, turn(X, 30))


def test_a_roll_takes_the_twist_and_not_the_swing(world, nodes):
    esper.add_component(nodes[1], eg.NodeConstraint(nodes[2], "roll", axis=X, weight=0.5))
    transform(world, nodes[2]).rotation = eg.quat.multiply(turn(Z, 70), turn(Y, 80))  # Its X lies along Y.
    world.step(DT)
    same_rotation(transform(world, nodes[1]).rotation, eg.quat.multiply(turn(Y, 40), turn(Z, 90)))


def test_an_aim_points_at_its_source_until_that_is_gone(world, nodes):
    target = esper.create_entity(eg.Transform((3, 4, 0)))
    esper.add_component(nodes[0], eg.NodeConstraint(target, "aim"))
    world.step(DT)
    close(place(world, nodes[3]), (1.2, 1.6, 0))
    world.despawn(target)
    world.step(DT)
    same_rotation(transform(world, nodes[0]).rotation, REST)


def test_entities_made_by_hand_rest_as_they_were_first_constrained(world):
    source, follower = (esper.create_entity(eg.Transform(rotation=turn(Y, angle))) for angle in (10, 50))
    esper.add_component(follower, eg.NodeConstraint(source))
    world.step(DT)
    transform(world, source).rotation = turn(Y, 30)
    for weight, angle in ((1, 70), (0.5, 60)):
        esper.add_component(follower, eg.NodeConstraint(source, weight=weight))
        world.step(DT)
        same_rotation(transform(world, follower).rotation, turn(Y, angle))


def test_a_cycle_in_code_raises_once(world, nodes):
    esper.add_component(nodes[1], eg.NodeConstraint(nodes[2]))
    for node, constraint in ((2, eg.NodeConstraint(nodes[1])), (0, eg.NodeConstraint(nodes[3], "aim"))):
        esper.add_component(nodes[node], constraint)
        with pytest.raises(ValueError, match="makes a cycle"):
            world.step(DT)
    world.step(DT)
    assert [entity for entity, _ in esper.get_component(eg.NodeConstraint)] == [nodes[1]]


def test_a_cycle_in_a_file_costs_one_constraint(world):
    sources = {"a": "b", "b": "c", "c": "a", "d": "a", "e": "e"}
    loaded = Gltf(
        nodes=[{"name": name, "extras": {"node_constraint": source}} for name, source in sources.items()]
    ).load()
    assert issues(loaded) == [("error", "constraint-cycle", f"/nodes/{index}") for index in (2, 4)]
    root = world.spawn(loaded)
    transform(world, world.find(root, "c")).rotation = REST
    world.step(DT)
    same_rotation(transform(world, world.find(root, "d")).rotation, REST)
