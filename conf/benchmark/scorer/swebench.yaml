# SWE-bench's official grade. Trials are pending until grader=harness, grader=sb-cli or reports=PATH supplies it.
_target_: runner.plugins.swebench.official.Official
