import numpy as np
import pytest

from ecs_gltf import quat
from tests.support import close, rotation_matrix, same_rotation, turn


def random_rotations(count, seed=0):
    q = np.random.default_rng(seed).normal(size=(count, 4))
    return q / np.linalg.norm(q, axis=1, keepdims=True)


def test_a_quarter_turn_about_y_takes_z_to_x():
    close(quat.rotate(quat.from_axis_angle((0, 5, 0), np.pi / 2), (0, 0, 1)), (1, 0, 0))


def test_products_and_matrices_agree_with_rodrigues():
    a, b = random_rotations(50), random_rotations(50, 1)
    for p, q, product, m in zip(a, b, quat.multiply(a, b), quat.to_matrix(a), strict=True):
        close(m, rotation_matrix(p))
        close(rotation_matrix(product), rotation_matrix(p) @ rotation_matrix(q))
        close(rotation_matrix(quat.inverse(p)), rotation_matrix(p).T)
        same_rotation(quat.from_matrix(rotation_matrix(p)), p)


@pytest.mark.parametrize("end", [(0, 0, 3), (0, 2, 0), (0, -1, 0), (1, -1, 1)])
def test_between_reaches_its_direction_even_the_opposite_one(end):
    close(rotation_matrix(quat.between((0, 1, 0), end))[:, 1], np.divide(end, np.linalg.norm(end)))


@pytest.mark.parametrize("degrees", [0, 1e-6, 40, 170])
def test_slerp_turns_evenly_the_short_way(degrees):
    same_rotation(quat.slerp((0, 0, 0, 1), -turn((1, 2, 3), degrees), 0.3), turn((1, 2, 3), 0.3 * degrees))


def test_a_zero_axis_and_a_wrong_length_are_refused():
    with pytest.raises(ValueError, match="zero length"):
        quat.from_axis_angle((0, 0, 0), 1)
    with pytest.raises(ValueError, match="4 numbers"):
        quat.rotate((0, 0, 1), (1, 0, 0))
