"""The stated limits. Input past one is refused before any work is spent on it."""

MAX_WINDOW = 10**8
MAX_ROUNDS = 10**9
MAX_HORIZON = 10**12
MAX_KEPT_CELLS = 10**8
"""Records times features of an attack that is kept in memory or exported."""
MAX_DIGITS = 200
"""Characters in a number given as an option."""
MAX_EXPONENT = 100
"""A number given as an option is 0, or lies between 10 to the minus and plus this power."""
