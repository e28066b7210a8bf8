# SWE-bench: Marius Hobbhahn's 50 of the Verified issues, from the hub or from benchmark.path=FILE.
defaults:
  - scorer: swebench
  - _self_
_target_: runner.plugins.swebench.benchmark.SweBench
dataset: MariusHobbhahn/swe-bench-verified-mini
part_of: SWE-bench/SWE-bench_Verified
secondary: [behaviour]
