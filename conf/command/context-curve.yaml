_target_: runner.cli.context_curve.main
help: Show success by the size of the largest prompt
