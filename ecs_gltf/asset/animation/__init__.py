"""Clips, blend spaces and state machines as read-only data, with a reference sampler and bone matching.

They may use the rest of `asset`, but nothing of a world or of the kernels.
"""
