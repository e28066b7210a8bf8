# Thirty bundled Python tasks with hidden tests, from one-liners to bug fixes.
defaults:
  - scorer: python_tests
  - _self_
_target_: runner.plugins.benchmarks.code.Code
secondary: [behaviour]
