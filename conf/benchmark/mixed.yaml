# The questions of demo and of hard together.
defaults:
  - scorer: short_answer
  - _self_
_target_: runner.plugins.benchmarks.short_answers.ShortAnswers
sets: [easy, traps]
