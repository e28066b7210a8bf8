# Tests run, seen to pass and shipped, and the method checks of an ADD arm. List it under benchmark.secondary.
_target_: runner.plugins.scorers.behaviour.scorer.Behaviour
