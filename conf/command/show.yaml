_target_: runner.cli.show.main
help: Show a stored sweep, a cell's trials or one transcript
