# @package _global_
# Is role-play, voting or routing worth its price? Each is compared with the plain tool loop, on the same tasks.
# route reads ./router.json, which `gaia train-router vanilla-tool_loop` writes from this sweep's trials.
defaults:
  - override /benchmark: gaia

baseline: {agent: tool_loop}

hydra:
  sweeper:
    params:
      agent: tool_loop,role_play,vote,route
