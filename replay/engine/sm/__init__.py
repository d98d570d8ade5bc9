"""One SM in compiled code: four schedulers, their queues and the memory path.

It jumps from issue to issue. A queued instruction books every unit on its way at the moment it issues, so its
completion time is known at once and nothing has to be stepped cycle by cycle.
"""
