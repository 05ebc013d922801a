"""A travel desk whose local and remote specialists read each other's answers."""
