"""Compiled code checks no index, so a write past an array's end would only show as a crash much later."""

import numpy as np

_MARGIN, _MARK = 4096, 0xA5


def fenced(compiled):
    """The same function, run on copies of its arrays that lie between marked bytes."""

    def run(*arguments):
        copies = []

        def copied(given, name):
            if hasattr(given, "_make"):
                return given._make(map(copied, given, given._fields))
            if not isinstance(given, np.ndarray):
                return given
            memory = np.full(given.nbytes + 2 * _MARGIN, _MARK, np.uint8)
            inside = memory[_MARGIN:-_MARGIN].view(given.dtype).reshape(given.shape)
            inside[...] = given
            copies.append((name, memory, inside, given))
            return inside

        compiled(*(copied(argument, "") for argument in arguments))
        for name, memory, inside, given in copies:
            assert (np.append(memory[:_MARGIN], memory[-_MARGIN:]) == _MARK).all(), (
                f"It wrote outside {name}."
            )
            given[...] = inside

    return run
