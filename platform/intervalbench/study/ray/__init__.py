"""Starting, reaching and driving Ray. No other part of the package does any of these.

The *driver* is the process that runs a study. It reaches a cluster (`cluster`) or starts a Ray of
its own (`private_ray`), and then stores results as they arrive (`engine`). The work is handed out
by an actor (`coordinator`), in which Ray Tune keeps the workers going (`tuner`). A study can also
be sent to a cluster's job server, which starts the driver there (`job_package`, `job_server`).
Either way, workers get a copy of the user's own models (`model_code`).
"""
