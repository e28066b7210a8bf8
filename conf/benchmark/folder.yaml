# Your own coding tasks, a folder each, in benchmark.path=FOLDER
defaults:
  - scorer: python_tests
  - _self_
_target_: runner.plugins.benchmarks.folder.Folder
secondary: [behaviour]
