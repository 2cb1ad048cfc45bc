"""The controller table. Vectors are in world space, in float64, so that a slow walk counts anywhere."""

from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Doubles2, Doubles3, Floats3

CONTROLLER_ROW = np.dtype(
    [
        # Its settings, as in `CharacterController`.
        ("radius", "f8"),
        ("height", "f8"),
        ("step_height", "f8"),
        ("max_slope", "f8"),
        ("acceleration", "f8"),  # infinite for none
        ("body", "i4"),  # its row in the body table, or NONE
        # What it carries from one frame to the next.
        ("floor", "i4"),  # the body that it stands on, or NONE
        ("floor_entity", "i4"),  # which tells when that row has gone to another body
        ("push_count", "i4"),  # how many props it has pressed on in this frame
        ("speed", "f8"),  # horizontal m/s, without PLATFORM_VELOCITY
        ("vertical_speed", "f8"),  # m/s against gravity
        ("platform_lift", "f8"),  # the upward speed of its ground, which a jump adds to
        ("root_motion_height", "f8"),  # metres that root motion has lifted it from the ground
        ("sinking", "f8"),  # m/s at which it would go down if its jointed ground gave way
        ("is_on_prop", "?"),
    ],
    align=True,
)
CARRIED = CONTROLLER_ROW.names[CONTROLLER_ROW.names.index("floor") :]  # type: ignore[index, union-attr]

# The columns of `vectors`, three to each.
WALK = 0
FEET = 3  # where it was left, to tell when something else has moved it
VELOCITY = 6
WALK_VELOCITY = 9  # which accelerates towards WALK
WANTED = 12  # the level velocity that it would have had in this frame with nothing in its way
PLATFORM_VELOCITY = 15  # of its last ground
GROUND_POINT = 18
GROUND_NORMAL = 21
ROOT_MOTION = 24  # metres, for this frame
VECTOR_COLUMNS = 27

MAX_PUSHES = 4  # props in a frame


class Controllers(NamedTuple):
    """The columns of the controller table."""

    rows: Annotated[Array, CONTROLLER_ROW]
    vectors: Doubles2
    floor_poses: Floats3  # (N, 2, 4) the position and rotation of its floor, when it was last stood on
    pushes: Doubles3  # (N, MAX_PUSHES, HIT_COLUMNS)
