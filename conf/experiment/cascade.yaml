# @package _global_
# Does trying a cheap model first match the mid model's pass rate at a materially lower price?
defaults:
  - override /agent: cascade
  - override /benchmark: hard

analysis: {use: cascade}
holdout: 0
keyless: {effort: low}

hydra:
  sweeper:
    params:
      arm: weak,mid,cascade,fusion
