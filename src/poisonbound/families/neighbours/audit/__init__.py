"""The floors and the attacks put together, over all the states of a detector."""
