"""Deciding which worker does what, and doing it. Nothing here calls Ray.

A *job* is one model on one split of a data set. It is made of *tasks*: the trials of its search, if
it has one, and then the fit that is scored. A *worker* is a process with one core or one GPU.

The `Backlog` holds the tasks that wait. The `Dispatcher` sends each idle worker an `Assignment` of
one or more tasks, which the `Assigner` chooses, and the `Worker` answers with a `WorkerReport`.
The `WorkerPool` records which workers there are and which tasks each of them holds.
"""
