# @package _global_
# Does it matter how a skill reaches the model? No skill, the skill in the system prompt, and the skill opened on
# demand, all with the same prompt. skill=PATH tests your own.
skill: skills/add.md

hydra:
  sweeper:
    params:
      arm: vanilla,skill
      delivery: inline,discover
