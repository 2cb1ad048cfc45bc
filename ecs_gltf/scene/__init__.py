"""Components, the tables behind them, and spawning."""
