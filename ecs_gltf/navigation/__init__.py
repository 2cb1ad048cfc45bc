"""Navigation: a mesh that is baked from the scenery, paths over it, and the agents that walk them.

It may use `physics` and `animation`, and every layer below those.
"""
