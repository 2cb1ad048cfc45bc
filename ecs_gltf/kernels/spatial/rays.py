"""The columns of the float64 tables in which rays go to the collision world, and their hits come back."""

# A ray, in world space.
ORIGIN = 0
DIRECTION = 3  # of any length
REACH = 6  # metres; a ray with less than 0 is not cast
MASK = 7  # the bits of the collision groups that it sees
IGNORED = 8  # a transform row that it passes through, with all below it; or NONE
RAY_COLUMNS = 9

# A hit. A miss has an infinite DISTANCE, and NONE for BODY and ENTITY.
POINT = 0
NORMAL = 3
DISTANCE = 6
BODY = 7
ENTITY = 8
HIT_COLUMNS = 9
