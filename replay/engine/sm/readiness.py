"""Work out when a warp can issue next, and what it waits for until then."""

from typing import Any

import numpy as np

from replay.compiled import helper
from replay.engine.sm.layout import (
    HISTORY,
    LANES_PER_SCHEDULER,
    NEVER,
    NONE,
    PHASES,
    Delay,
    Phase,
    Sm,
)


@helper
def await_instruction(sm: Sm, index: int, lane: Any) -> None:
    """Add the waits of the lane's next instruction to those that its previous one left in `until`."""
    lane.row = sm.stream[lane.position]
    instruction, until = sm.instructions[lane.row], lane.until
    fetch_from = max(until[Phase.WAIT.value], until[Phase.FETCH.value])
    fetched = _line_ready(sm, instruction.code_line, fetch_from, sm.machine.code_miss_cycles)
    until[Phase.FETCH.value] = max(until[Phase.FETCH.value], fetched)
    if instruction.constant_line != NONE:
        looked_up = max(fetch_from, fetched)
        until[Phase.CONSTANT.value] = _line_ready(
            sm, instruction.constant_line, looked_up, sm.machine.constant_miss_cycles
        )
    for operand in range(instruction.waits_begin, instruction.writes_begin):
        _await_slot(until, lane.slots[sm.operands[operand]])
    if instruction.counted_slot != NONE:
        newest_needed = lane.produced[instruction.counted_slot] - 1 - instruction.counted_limit
        if newest_needed >= 0:
            _await_slot(until, lane.history[instruction.counted_slot * HISTORY + newest_needed % HISTORY])
    sm.needs[index] = instruction.resource
    sm.ready_at[index] = end_phases(lane)


@helper
def end_phases(lane: Any) -> int:
    """Note and return when the last of the lane's phases is over."""
    end = 0
    for phase in range(PHASES):
        end = max(end, lane.until[phase])
    lane.phases_end = end
    return end


@helper
def plan_next_issue(sm: Sm, number: int) -> None:
    # Unsigned indices spare numba its test for negative ones, which is most of the work in this loop.
    scheduler, first = sm.schedulers[number], np.uint64(number * LANES_PER_SCHEDULER)
    earliest = NEVER
    for index in range(first, first + np.uint64(scheduler.lanes_used)):
        cycle = sm.eligible_at[index] = max(sm.ready_at[index], scheduler.free_at[np.uint64(sm.needs[index])])
        earliest = min(earliest, cycle)
    scheduler.next_issue = max(earliest, scheduler.dispatch_free)


@helper
def _line_ready(sm: Sm, line: int, now: int, miss_cycles: int) -> int:
    """Code and constants miss once per SM, for the first warp that asks."""
    if sm.line_ready[line] == NONE:
        sm.line_ready[line] = now + miss_cycles if miss_cycles else 0
    cycle: int = sm.line_ready[line]
    return cycle


@helper
def _await_slot(until: Any, slot: int) -> None:
    delay = slot & 3
    phase = Phase.WAIT.value
    if delay == Delay.LONG:
        phase = Phase.LONG.value
    elif delay == Delay.SHORT:
        phase = Phase.SHORT.value
    elif delay == Delay.GMMA:
        phase = Phase.GMMA.value
    until[phase] = max(until[phase], slot >> 2)
