# Python functions from docstrings, from the hub or from benchmark.path=HumanEval.jsonl.gz
defaults:
  - scorer: python_tests
  - _self_
_target_: runner.plugins.benchmarks.functions.HumanEval
