_target_: runner.cli.validate.main
help: Check config, credentials and tasks, with no paid call
