_target_: runner.cli.probe_select.main
help: Name the best arm from a few grades and a cheap proxy score
