"""Tells a circumstance from a candidate's own fault, by a control experiment.

A task that reports a refused licence or a full disk may have met one, or may bring the failure
about itself. It is set aside, and a control is run: a task that is known to work. The task fails
only if the control passes time after time while the task does not.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simtune.pool.retries import Task
from simtune.pool.worker import Reply

CONTROL_KEY = -1
FIRST_REFUSALS = 3  # before the first control; one more before each of the next
CONTROLS_TO_PASS = {"refused": 3, "blocked": 2}  # a licence comes and goes more often
BLOCKED_IN_A_ROW = 5  # after which the control does not wait for the rest of the queue


@dataclass(frozen=True)
class Suspect:
    """A task that is set aside until its control shows whether the failure is its own."""

    task: Task
    reply: Reply
    seat: int
    control: Any


class Controls:
    """Takes the tasks that were turned away, and puts them and their controls in the `queue`."""

    def __init__(self, queue: deque[Task], control_for: Callable[[Any], Any]) -> None:
        self.queue, self.control_for = queue, control_for
        self.suspects: list[Suspect] = []
        self._is_under_way = False
        self._blocked_in_a_row = 0

    def turned_away(self, task: Task, reply: Reply, seat: int) -> None:
        """Queue the task again or set it aside. Raises if it is blocked and has no control."""
        control = self.control_for(task.content)
        if reply.status == "refused":
            task.refusals += 1
            if control is None or task.refusals < FIRST_REFUSALS + task.controls_passed:
                self.queue.append(task)
                return
        elif control is None:
            raise reply.value
        else:
            task.runs_alone = True
            self._blocked_in_a_row += 1
        self.suspects.append(Suspect(task, reply, seat, control))
        if self._blocked_in_a_row >= BLOCKED_IN_A_ROW:
            self.begin()

    def after_result(self) -> None:
        """Let the tasks that wait for a licence try afresh, since one has just been freed."""
        self._blocked_in_a_row = 0
        for suspect in [each for each in self.suspects if each.reply.status == "refused"]:
            suspect.task.controls_passed = 0
            self._release(suspect)

    def begin(self) -> None:
        """Put the control of the oldest suspect first in the queue."""
        if not self._is_under_way:
            self._is_under_way, self._blocked_in_a_row = True, 0
            self.queue.appendleft(Task(CONTROL_KEY, self.suspects[0].control, runs_alone=True))

    def conclude(self, control: Task, reply: Reply) -> list[Suspect]:
        """Return the suspects that are at fault. Raises if the control is blocked as well."""
        self._is_under_way = False
        if reply.status == "blocked":
            raise reply.value
        at_fault = []
        for suspect in [each for each in self.suspects if each.control == control.content]:
            task = suspect.task
            if reply.status == "refused":
                task.controls_passed = 0
            elif reply.status == "ok":
                task.controls_passed += 1
            elif suspect.reply.status == "blocked":  # the control fails too, if in other words
                raise suspect.reply.value
            if task.controls_passed < CONTROLS_TO_PASS[suspect.reply.status]:
                self._release(suspect)
            else:
                self.suspects.remove(suspect)
                at_fault.append(suspect)
        return at_fault

    def _release(self, suspect: Suspect) -> None:
        self.suspects.remove(suspect)
        suspect.task.refusals = 0
        self.queue.append(suspect.task)
