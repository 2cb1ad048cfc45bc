from types import SimpleNamespace

import esper

import ecs_gltf as eg
from ecs_gltf.app import controls


def test_t_shows_the_time_of_each_system(world, monkeypatch):
    clock = SimpleNamespace(perf_counter=lambda: world.time)
    monkeypatch.setattr(controls, "time", clock)
    monkeypatch.setattr(eg.World, "timings", {"Chase": 0.1, "Animation": 0.05})
    world.add_system(controls.Controls(world, [], []))

    def meter(*keys):
        """Its lines, after the frames that it averages."""
        for name in keys:
            world.input.press(name)
            world.input.release(name)
        for _ in range(3):
            world.step(0.2)
        [text] = (text for _, text in esper.get_component(eg.Text) if text.anchor == "top_right")
        return text.text.splitlines()

    total = "200.0 ms a frame"
    assert meter() == [total]
    assert meter("t") == [total, "Chase\t100.00", "Animation\t50.00", "Drawing and waiting\t50.00"]
    assert meter("t") == [total]
