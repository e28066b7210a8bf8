_target_: runner.cli.verdicts.swe_compare
help: Compare two SWE-bench reports over a fixed set of instances
