from itertools import count

import pytest

from curation.core.threads import feeding_thread, in_background


def test_all_steps_are_taken_by_the_end_of_the_block():
    taken = []
    with in_background("Counting", map(taken.append, range(1000))):
        pass
    assert taken == list(range(1000))


def test_a_block_that_fails_stops_the_steps():
    with pytest.raises(KeyError), in_background("Counting", count()):
        raise KeyError


def test_a_step_that_fails_meanwhile_fails_the_block():
    with pytest.raises(ZeroDivisionError), in_background("Dividing", (1 / number for number in [0])):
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
