"""A binary heap in the rows of an array, each of which is a rank and an item. Row 0 has the least rank."""

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.jit import inline


@inline
def push(heap: Doubles, size: int, rank: float, item: int) -> int:
    """Add an item, and return the heap's new size."""
    at = size
    while at and heap[(at - 1) // 2, 0] > rank:
        heap[at, 0], heap[at, 1] = heap[(at - 1) // 2, 0], heap[(at - 1) // 2, 1]
        at = (at - 1) // 2
    heap[at, 0], heap[at, 1] = rank, item
    return size + 1


@inline
def remove_least(heap: Doubles, size: int) -> int:
    """Remove row 0, and return the heap's new size."""
    size -= 1
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1, 0] < heap[child, 0]
        if heap[child, 0] >= heap[size, 0]:
            break
        heap[at, 0], heap[at, 1] = heap[child, 0], heap[child, 1]
        at = child
    heap[at, 0], heap[at, 1] = heap[size, 0], heap[size, 1]
    return size
