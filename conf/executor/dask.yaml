# A local cluster of `workers` processes, or the one whose scheduler is at `address`.
_target_: runner.execution.cluster.Dask
