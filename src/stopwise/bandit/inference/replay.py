"""The probability of recorded choices, at many parameter values at once.

Short games repeat each other, so the agent is run once along each distinct history.
"""

from collections.abc import Iterator

import numpy as np

from stopwise import progress
from stopwise.arrays import Array, blocks
from stopwise.bandit.behaviour.agents import Agent, ParameterValues
from stopwise.bandit.behaviour.games import Events, Games, best_preference

REPLAY_BLOCK = 150_000
"""Games times parameter values to replay at once."""
REPLAY_IN_MEMORY = 4_000_000
MIN_GAMES = 8
SHORT = 50
"""Longer games are summed in double precision."""


def log_likelihood(agent: Agent, games: Games, p: ParameterValues, label: str = "") -> Array:
    """Return Σ log P(free choice | earlier trials), shaped (people, parameter values).

    The arrays in `p` broadcast against each other, and the result is flat over their shape.
    Progress is reported under `label`, if there is one.
    """
    from scipy.sparse import csr_array

    record, kind = _distinct(games.record, games.events)
    precision, size = np.result_type(*p.values()), np.broadcast(*p.values()).size
    tally = csr_array((np.ones(kind.size, precision), kind, games.first.astype(kind.dtype)))
    total = np.zeros((games.people, size), precision)
    step = max(MIN_GAMES, REPLAY_IN_MEMORY // size)
    for part in blocks(record.shape[1], step):
        each = np.empty((record[:, part].shape[1], size), precision)
        for block, found in replay(agent, games.events, record[:, part], p):
            each[block] = found
            if label:
                done = (part.start + block.start + len(found)) / record.shape[1]
                progress.report(label, done * games.people, games.people)
        tallied = tally[:, part]
        players = np.flatnonzero(np.diff(tallied.indptr))
        for some in np.array_split(players, 1 + players.size * size // (2 * REPLAY_BLOCK)):
            total[some] += tallied[some] @ each
    return total


def replay(
    agent: Agent, events: Events, record: Array, p: ParameterValues
) -> Iterator[tuple[slice, Array]]:
    """Yield blocks of games with their log likelihoods. Sorted games share the most work."""
    step = max(MIN_GAMES, REPLAY_BLOCK // np.broadcast(*p.values()).size)
    for block in blocks(record.shape[1], step):
        yield block, _replay(agent, events, record[:, block], p)


def _replay(agent: Agent, events: Events, record: Array, p: ParameterValues) -> Array:
    """Walk down the tree of histories, one trial at a time."""
    shape, precision = np.broadcast(*p.values()).shape, np.result_type(*p.values())
    spread, outcomes = (..., *[None] * len(shape)), events.outcome.astype(precision)
    state = agent.begin(np.full((events.arms, 1), events.start, precision)[spread])
    total = np.zeros((1, *shape), precision if len(record) < SHORT else float)
    history = np.zeros(record.shape[1], int)
    branches = np.arange(record.shape[1]) == 0
    for count, trial in enumerate(record, 1):
        branches[1:] |= trial[1:] != trial[:-1]
        parent, event = history[branches], trial[branches]
        history = branches.cumsum() - 1
        arm, free = events.arm[event], events.free[event]
        total = total[parent]
        if free.any():
            scored = log_softmax(agent.prefer(state, p))[arm, parent]
            scored[~free] = 0
            total += scored
        if count == len(record):
            break
        chosen = (np.arange(events.arms)[:, None] == arm).astype(precision)
        state = {name: x.take(parent, axis=1) for name, x in state.items()}
        state = agent.learn(state, chosen[spread], outcomes[event][None][spread], p)
    return total.reshape(len(total), -1)[history]


def log_softmax(preference: Array) -> Array:
    """Return each arm's log probability; that of an impossible choice is very low but finite."""
    shifted = preference - best_preference(preference)
    np.maximum(shifted, -1e4, out=shifted)
    weight = np.maximum(shifted, -50)
    shifted -= np.log(np.exp(weight, out=weight).sum(axis=0))
    return shifted


def _distinct(record: Array, events: Events) -> tuple[Array, Array]:
    """Return the distinct games in sorted order, and which of them each game is."""
    code, span = np.zeros(record.shape[1], np.int64), 1
    last_choice = record[-1] // (events.nothing // (2 * events.arms))  # its outcome teaches nobody
    for trial in (*record[:-1], last_choice):
        symbols = int(np.ptp(trial)) + 1
        if span * symbols >= 2**63:
            code, span = _ranks(code, span)
        code *= symbols
        code += trial - trial.min()
        span *= symbols
    kind, kinds = _ranks(code, span)
    example = np.empty(kinds, int)
    example[kind] = np.arange(kind.size, dtype=np.int32)
    return record[:, example], kind


def _ranks(code: Array, span: int) -> tuple[Array, int]:
    """Number the distinct codes, all below `span`, in rising order."""
    if span > 4 * code.size:
        distinct, rank = np.unique(code, return_inverse=True)
        return rank, distinct.size
    seen = np.zeros(span, bool)
    seen[code] = True
    return (seen.cumsum(dtype=np.int32) - 1)[code], int(seen.sum())
