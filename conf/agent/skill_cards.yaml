# The agent in agent.inner, with hints from agent.store=skills.json. docs/benches.md lists the settings.
_target_: runner.plugins.agents.skill_cards.SkillCards
inner: {}
store: conf:cards/demo.json
