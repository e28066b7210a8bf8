# Short Python problems, from the hub or from benchmark.path=sanitized-mbpp.json
defaults:
  - scorer: python_tests
  - _self_
_target_: runner.plugins.benchmarks.functions.Mbpp
