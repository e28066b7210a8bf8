_target_: runner.execution.executors.Local
