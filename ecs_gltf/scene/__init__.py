"""The scene's components, the tables behind them, and prefabs.

It may use `asset` and `kernels`, and knows nothing of the animation, physics or rendering layers.
"""
