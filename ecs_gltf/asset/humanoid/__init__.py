"""Which bone is which part of a body, and what that allows: carrying clips to other bodies, and mirroring.

A *role* is such as "hips", "forearm_l" or "index_2_r". This package uses only the rest of `asset`.
"""
