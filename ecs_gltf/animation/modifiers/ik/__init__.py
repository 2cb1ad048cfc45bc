"""The components that ask for inverse kinematics, and the table that runs them."""
