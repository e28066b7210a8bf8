_target_: runner.cli.sync.main
help: Log stored sweeps that have not reached MLflow
