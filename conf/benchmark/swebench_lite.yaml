# SWE-bench: 300 issues from 12 Python projects, from the hub or from benchmark.path=FILE.
defaults:
  - scorer: swebench
  - _self_
_target_: runner.plugins.swebench.benchmark.SweBench
dataset: SWE-bench/SWE-bench_Lite
secondary: [behaviour]
