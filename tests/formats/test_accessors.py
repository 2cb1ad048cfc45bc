import struct

import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import TRIANGLE, Gltf, close, issues


def read(gltf, accessor):
    gltf.mesh({"_VALUE": accessor})
    return gltf.load().asset.meshes[0].primitives[0].attributes["_VALUE"]


@pytest.mark.parametrize(
    ("dtype", "stored", "expected"),
    [
        ("i1", [-128, -127, 127], [-1, -1, 1]),
        ("u1", [0, 51, 255], [0, 0.2, 1]),
        ("i2", [-32768, 0, 32767], [-1, 0, 1]),
        ("u2", [0, 13107, 65535], [0, 0.2, 1]),
    ],
)
def test_normalized_integers(dtype, stored, expected):
    gltf = Gltf()
    close(read(gltf, gltf.accessor(stored, dtype, normalized=True)), expected, 1e-7)


def test_custom_integers_stay_exact_and_quantized_positions_become_floats():
    gltf = Gltf()
    gltf.mesh({"_ID": gltf.accessor([1, 2, 2**32 - 1], "u4"), "POSITION": gltf.accessor(TRIANGLE, "i2")})
    attributes = gltf.load().asset.meshes[0].primitives[0].attributes
    assert attributes["_ID"].tolist() == [1, 2, 2**32 - 1]
    assert (attributes["POSITION"].dtype, attributes["POSITION"].tolist()) == (np.float32, TRIANGLE)


def test_a_strided_view_may_end_with_its_last_element():
    gltf = Gltf()
    view = gltf.view(struct.pack("<8f", 0, 1, 0, 0, 2, 0, 0, 3), byteStride=12)
    accessor = {"bufferView": view, "byteOffset": 4, "componentType": 5126, "count": 3, "type": "SCALAR"}
    assert read(gltf, gltf.add("accessors", accessor)).tolist() == [1, 2, 3]


def test_matrix_columns_are_padded_to_four_bytes():
    gltf = Gltf()
    view = gltf.view(bytes([1, 2, 9, 9, 3, 4, 9, 9]) * 3)
    accessor = {"bufferView": view, "componentType": 5121, "count": 3, "type": "MAT2"}
    assert read(gltf, gltf.add("accessors", accessor)).tolist() == [[[1, 3], [2, 4]]] * 3


def sparse(gltf, indices, values):
    return {
        "count": len(indices),
        "indices": {"bufferView": gltf.view(bytes(indices)), "componentType": 5121},
        "values": {"bufferView": gltf.view(bytes(values))},
    }


def test_sparse_values_replace_stored_ones_before_normalizing():
    gltf = Gltf()
    accessor = gltf.accessor([51, 51, 51], "u1", normalized=True, sparse=sparse(gltf, [1], [255]))
    close(read(gltf, accessor), [0.2, 1, 0.2])


def test_sparse_with_no_view_starts_from_zeros_and_drops_stray_indices():
    gltf = Gltf()
    accessor = {"componentType": 5121, "count": 3, "type": "SCALAR", "sparse": sparse(gltf, [2, 7], [5, 6])}
    assert read(gltf, gltf.add("accessors", accessor)).tolist() == [0, 0, 5]
    assert issues(gltf.load()) == [("error", "index-out-of-range", "/accessors/0/sparse/indices")]


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("accessors", {"count": 4}, "/accessors/0: its 4 elements end at byte 48"),
        ("accessors", {"count": -1}, "/accessors/0/count"),
        ("accessors", {"bufferView": 5}, "/accessors/0/bufferView: buffer view 5 does not exist"),
        ("accessors", {"bufferView": None, "count": 10**12}, "Limits.decoded_bytes"),
        ("accessors", {"componentType": 5124}, "/accessors/0/componentType"),
        ("bufferViews", {"byteLength": 99}, "/bufferViews/0: it ends at byte 99"),
        ("bufferViews", {"byteStride": 4}, "/bufferViews/0/byteStride"),
    ],
)
def test_data_that_is_not_there_is_refused(table, change, cause):
    gltf = Gltf()
    gltf.mesh()
    gltf.json[table][0] |= change
    with pytest.raises(eg.AssetError, match=cause):
        gltf.load()
