_target_: runner.cli.verdicts.compare
help: Compare two sets of results, from files or stored cells
