import random

from torchpin.engine.ranking import cheapest_first


def test_the_order_is_that_of_a_stable_sort_by_the_sum():
    chance = random.Random(0)
    for _ in range(200):
        costs = [chance.choices([0, 0, 1, 5], k=chance.randrange(5)) for _ in range(chance.randrange(6))]
        positions = range(len(costs))
        assert list(cheapest_first(positions, costs.__getitem__)) == sorted(positions, key=lambda at: sum(costs[at]))


def test_a_candidate_is_read_no_further_once_it_is_behind():
    costs = {"dear": iter([9, 1, 1]), "cheap": iter([0, 0]), "as cheap": iter([0, 0])}
    assert next(cheapest_first(costs, costs.get)) == "cheap"
    assert [list(unread) for unread in costs.values()] == [[1, 1], [], [0, 0]]
