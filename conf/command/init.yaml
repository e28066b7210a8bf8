_target_: runner.cli.init.main
help: Start a project with a skill, tasks and a CI workflow
