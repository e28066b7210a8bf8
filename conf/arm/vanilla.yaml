# The baseline: no skill.
skill: null
