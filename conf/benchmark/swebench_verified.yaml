# SWE-bench: 500 issues that people have checked for being solvable, from the hub or from benchmark.path=FILE.
defaults:
  - scorer: swebench
  - _self_
_target_: runner.plugins.swebench.benchmark.SweBench
dataset: SWE-bench/SWE-bench_Verified
secondary: [behaviour]
