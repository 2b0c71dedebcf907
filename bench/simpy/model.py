"""A SimPy model of admit-all on one pool, written to be as quick as plain Python allows.

Reads a scenario as one line of JSON. Then, for each line that holds a number of hours, it
simulates that much further and answers with one line of JSON.
"""

import json
import random
import sys
import time
from bisect import bisect, bisect_left, insort
from collections.abc import Generator
from dataclasses import dataclass
from itertools import accumulate
from operator import add, le, sub, truediv

import simpy

Amounts = tuple[int, ...]


@dataclass(slots=True)
class RequestType:
    arrivals_per_hour: float
    mean_hours: float
    price_per_hour: float
    demand: Amounts
    # A node has room if its use is within these, which it cannot be above that usage.
    most_used: Amounts = ()
    most_usage: float = 0.0


class Cloud:
    """Nodes in a list sorted by falling usage, so that a search starts where room begins."""

    def __init__(self, nodes: int, capacity: Amounts, types: list[RequestType]) -> None:
        self.env = simpy.Environment()
        self.capacity = capacity
        self.types = types
        for kind in types:
            kind.most_used = tuple(map(sub, capacity, kind.demand))
            kind.most_usage = max(map(truediv, kind.most_used, capacity))
        self.used: list[Amounts] = [(0,) * len(capacity)] * nodes
        self.keys: list[tuple[float, int]] = [(0.0, node) for node in range(nodes)]
        self.order = list(self.keys)
        self.events = 0
        self.revenue = 0.0
        self.env.process(self.arrivals())

    def set_used(self, node: int, used: Amounts) -> None:
        del self.order[bisect_left(self.order, self.keys[node])]
        self.used[node] = used
        self.keys[node] = key = (-max(map(truediv, used, self.capacity)), node)
        insort(self.order, key)

    def find(self, kind: RequestType) -> int | None:
        order, used, most_used = self.order, self.used, kind.most_used
        for at in range(bisect_left(order, (-kind.most_usage, -1)), len(order)):
            node = order[at][1]
            if all(map(le, used[node], most_used)):
                return node
        return None

    def arrivals(self) -> Generator[simpy.Event, None, None]:
        draw = random.Random(1)
        rates = list(accumulate(kind.arrivals_per_hour for kind in self.types))
        while True:
            yield self.env.timeout(draw.expovariate(rates[-1]))
            self.events += 1
            kind = self.types[bisect(rates, draw.random() * rates[-1])]
            hours = draw.expovariate(1 / kind.mean_hours)
            node = self.find(kind)
            if node is not None:
                self.set_used(node, tuple(map(add, self.used[node], kind.demand)))
                # A callback costs a third of the events that a process for each request would.
                self.env.timeout(hours, (node, kind, hours)).callbacks.append(self.depart)

    def depart(self, event: simpy.Event) -> None:
        node, kind, hours = event.value
        self.events += 1
        self.revenue += hours * kind.price_per_hour
        self.set_used(node, tuple(map(sub, self.used[node], kind.demand)))


def main() -> None:
    scenario = json.loads(sys.stdin.readline())
    types = [RequestType(t["ArrivalsPerHour"], t["MeanHours"], t["PricePerHour"], tuple(t["Demand"])) for t in scenario["Types"]]
    cloud = Cloud(scenario["Nodes"], tuple(scenario["Capacity"]), types)
    for line in sys.stdin:
        cloud.events, cloud.revenue = 0, 0.0
        start = time.process_time()
        cloud.env.run(until=cloud.env.now + float(line))
        print(json.dumps({"Events": cloud.events, "Revenue": cloud.revenue, "Seconds": time.process_time() - start}), flush=True)


if __name__ == "__main__":
    main()
