_target_: runner.cli.power.main
help: Say how many tasks a gain needs, and what each rule promotes
