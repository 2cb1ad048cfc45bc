"""A handler builds a state machine while a file loads, and plays it on each instance that has the clips."""

import esper

import ecs_gltf as eg


class Routine(eg.Handler):
    """Goes through a model's clips in turn. Each load has its own `machine`."""

    machine = None

    def on_animations(self, clips, source, data, context):
        names = [clip.name for clip in clips if clip.name]
        if len(names) > 1:
            states = {name: eg.State(name, loop=False, root_motion=False) for name in names}
            pairs = zip(names, names[1:] + names[:1], strict=True)
            turns = [eg.Transition(now, then, at_end=True) for now, then in pairs]
            self.machine = eg.StateMachine(clips, states, turns, name="routine")
            context.add(self.machine)

    def on_spawn(self, root, source, data, world):
        if self.machine:
            world.get(root, eg.AnimationPlayer).play("routine")


class Announce(esper.Processor):
    state = None

    def process(self, dt):
        if self.state != (state := world.get(dancers[0], eg.AnimationPlayer).state):
            self.state = state
            print(f"At {world.time:.1f} s: {state}")


with eg.World() as world:
    world.spawn(eg.load(eg.bundled.PLAYGROUND, handlers=[Routine]))  # It has no clips, so nothing plays.
    mannequin = eg.load(eg.bundled.MANNEQUIN, handlers=[Routine])
    dancers = world.spawn_many(mannequin, [(x, 0, 5) for x in (-1.5, 0, 1.5)])
    world.add_system(Announce())
    esper.create_entity(eg.OrbitCamera((0, 1, 5), 5))
    eg.run(world, title="A graph made at load")
