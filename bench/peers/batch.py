"""A batch of HALS restarts, and its race to an error."""

from collections.abc import Callable
from functools import partial

from bench.command import Array
from bench.peers.hals import Hals, Settings
from bench.peers.hoyer import unit_l1
from bench.peers.library import Library, State
from bench.peers.race import Curve, Goal, checked_in_parts, now

# As for snmf's own results.
SPARSENESS_TOLERANCE = 1e-5


class Batch:
    def __init__(self, library: Library, settings: Settings, goal: Goal, size: int, seed: int) -> None:
        self.library, self.goal = library, goal
        l1_w = None if goal.sparseness_w is None else unit_l1(len(goal.x), goal.sparseness_w)
        self.hals = Hals(library, settings, l1_w)
        # Large files hold each sample's entries together, and reordering them on the host would be slow.
        self.data = library.upload(goal.x.T).T
        self.state = self.hals.start(self.data, goal.rank, size, seed)
        self.iteration: Callable[[State], State] = partial(self.hals.iterate, self.data)

    def compile(self) -> None:
        """Leaves the state as it is."""
        self.iteration = self.library.record(self.hals.iterate, self.data, self.state)

    def iterate(self, count: int) -> None:
        for _ in range(count):
            self.state = self.iteration(self.state)

    def ranked(self, place: float) -> tuple[float, int]:
        """The error by the device's own arithmetic, and the number, of the best restart at 0 or the median at 0.5."""
        xp = self.library.xp
        w, h = (self.hals.batch_first(factor) for factor in self.state[:2])
        squares = ((xp.swapaxes(h, 1, 2) @ w - self.data.T) ** 2).sum(axis=(1, 2)) / (self.data**2).sum()
        restart = int(xp.argsort(squares)[int(place * (len(w) - 1))])
        return float(squares[restart]) ** 0.5, restart

    def factors(self, restart: int) -> tuple[Array, Array]:
        w, h = (self.hals.batch_first(factor)[restart] for factor in (self.hals.feasible(self.state[0]), self.state[1]))
        return self.library.download(w).T, self.library.download(h)

    def checked(self, w: Array, h: Array) -> float:
        return checked_in_parts(self.goal.x, w, h, self.goal.sparseness_w, SPARSENESS_TOLERANCE)


def race_of_best(library: Library, settings: Settings, goal: Goal, size: int, seed: int) -> Curve:
    """Until the best restart reaches the goal. The upload, the start and the download are timed, but no error is."""
    result = Curve()
    began = now(library.wait)
    # Some libraries compile even their plainest operations at first use.
    Batch(library, settings, goal, size, seed).factors(0)
    with result.timing(wait=library.wait):
        batch = Batch(library, settings, goal, size, seed)
    batch.compile()
    result.compiling = now(library.wait) - began - result.spent
    done = 0
    while True:
        count = max(2, done // 16)
        with result.timing(wait=library.wait):
            batch.iterate(count)
        done += count
        error, restart = batch.ranked(0)
        if not result.ends_at(goal, error):
            continue
        ending = Curve()
        with ending.timing(wait=library.wait):
            factors = batch.factors(restart)
        if result.ends_at(goal, batch.checked(*factors)):
            result.spent += ending.spent
            return result
