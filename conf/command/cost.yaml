_target_: runner.cli.cost.main
help: Show what was paid, by sweep and model
