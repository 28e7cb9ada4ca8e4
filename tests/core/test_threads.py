import threading
from itertools import count

import pytest

from curation.core.threads import advanced_meanwhile, feeding_thread


def test_steps_are_taken_during_a_block_and_the_rest_are_left():
    taken = []
    has_begun = threading.Event()

    def steps():
        for number in count():
            taken.append(number)
            has_begun.set()
            yield number

    endless = steps()
    with advanced_meanwhile(endless):
        has_begun.wait()
    assert len(taken) == next(endless)


def test_a_step_that_fails_meanwhile_fails_the_block():
    with pytest.raises(ZeroDivisionError), advanced_meanwhile(1 / number for number in [0]):
        pass


def test_a_fed_thread_makes_every_call_in_order_and_is_never_far_behind():
    block = bytes(6 * 2**20)
    sizes = []
    with feeding_thread() as feed:
        for number in range(20):
            feed(lambda data: sizes.append(len(data)), block[number:])
            assert len(sizes) >= number - 1
    assert sizes == [len(block) - number for number in range(20)]


def test_a_call_that_fails_in_a_fed_thread_fails_the_block():
    with pytest.raises(UnicodeDecodeError), feeding_thread() as feed:
        feed(bytes.decode, b"\xff")
