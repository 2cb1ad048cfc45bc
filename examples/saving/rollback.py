"""Two peers play one game over a slow link. Each guesses the other's input, and rolls back when it was wrong.

It needs Rapier, whose snapshots replay bit for bit.
"""

import random
from dataclasses import dataclass
from typing import NamedTuple

import esper

import ecs_gltf as eg

DT = 1 / 60
FRAMES = 180
MANNEQUIN = eg.load(eg.bundled.MANNEQUIN)
FLOOR = eg.shapes.plane()
BALL = eg.shapes.sphere(0.15, mass=6)


class Controls(NamedTuple):
    walk: float = 0
    throws: bool = False


@dataclass
class Player:
    side: int
    hits: int = 0


class Peer:
    """One side's copy of the game. All that changes is in its world, so a snapshot holds all of it."""

    def __init__(self, side):
        self.side = side
        self.enter()
        self.world = world = eg.World(physics="rapier")
        world.spawn(FLOOR)
        for number, x in enumerate((-2, 2)):
            root = world.spawn(MANNEQUIN, Player(number), eg.CharacterController(), position=(x, 0, 0))
            world.get(root, eg.AnimationPlayer).play("Walk")
        self.inputs = {}, {}  # for each side, by frame
        self.played = []  # for each frame: the snapshot before it, the inputs used, and the checksum after it
        self.rollbacks = 0

    def enter(self):
        esper.switch_world(f"peer {self.side}")

    def best_guess(self, frame):
        """A player whose input is late goes on walking as they were, and does not throw."""
        return [known.get(frame) or Controls(known[max(known)].walk if known else 0) for known in self.inputs]

    def advance(self, frames):
        """Go back to the first frame that was guessed wrong, if any, and play on until there are `frames`."""
        self.enter()
        for frame, (snapshot, used, _) in enumerate(self.played):
            if used != self.best_guess(frame):
                self.world.restore(snapshot)
                del self.played[frame:]
                self.rollbacks += 1
                break
        for frame in range(len(self.played), frames):
            snapshot = self.world.snapshot()
            self.play(used := self.best_guess(frame))
            self.played.append((snapshot, used, self.world.checksum()))

    def play(self, inputs):
        world = self.world
        for entity, (player, controller) in esper.get_components(Player, eg.CharacterController):
            controls = inputs[player.side]
            controller.walk = (0, 0, controls.walk)
            if controls.throws:
                towards = 1 - 2 * player.side
                hand = world.get(entity, eg.Transform).position + (0.6 * towards, 1.4, 0)  # noqa: RUF005
                world.physics.set_velocity(world.spawn(BALL, position=hand), (9 * towards, 1, 0))
        world.step(DT)
        for contact in world.physics.contacts:
            if contact.began and (victim := world.find_above(contact.b, Player)):
                world.get(victim, Player).hits += 1
                world.get(victim, eg.Ragdoll).activate()


def main():
    chance = random.Random(1)
    peers = Peer(0), Peer(1)
    walks = [0, 0]
    link = []  # when each input arrives, whose it is, its frame, and itself
    for now in range(FRAMES + 10):
        for peer in peers if now < FRAMES else ():
            if chance.random() < 0.05:
                walks[peer.side] = chance.choice([-0.5, 0, 0.5])
            peer.inputs[peer.side][now] = controls = Controls(walks[peer.side], chance.random() < 0.02)
            link.append((now + chance.randint(2, 8), peer.side, now, controls))
        for arrival, side, frame, controls in link:
            if arrival == now:
                peers[1 - side].inputs[side][frame] = controls
        for peer in peers:
            peer.advance(min(now + 1, FRAMES))

    hits = [player.hits for _, player in esper.get_component(Player)]
    print(f"After {sum(peer.rollbacks for peer in peers)} rollbacks, the players have been hit {hits} times.")
    for frame, ((*_, ours), (*_, theirs)) in enumerate(zip(peers[0].played, peers[1].played, strict=True)):
        if parts := [part for part in ours if ours[part] != theirs.get(part)]:
            raise SystemExit(f"In frame {frame} they differ in {parts}.")
    print(f"Their checksums agree in all {FRAMES} frames.")
    for peer in peers:
        peer.enter()
        peer.world.close()


if __name__ == "__main__":
    main()
