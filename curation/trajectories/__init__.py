"""What an agent read on its way, scored against gold.

`steps` is the original's log of steps. A module of `formats` reads a log that an agent writes itself, and `replay`
works out steps from its commands. `metrics` scores one trajectory, and `evaluation` all of them.
"""
