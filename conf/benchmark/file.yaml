# Your own table of questions and answers: benchmark.path=tasks.csv
defaults:
  - scorer: final_answer
  - _self_
_target_: runner.plugins.benchmarks.file.TaskFile
