_target_: runner.cli.history.main
help: List stored sweeps, newest first
