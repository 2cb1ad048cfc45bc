"""Work that is done once for a clip: packing, retargeting, root motion and additive poses.

It may use `asset`, `scene` and the kernels' record types, and of `runtime` only `Rig`.
"""
