# The agent in agent.inner, with compacted tool schemas.
_target_: runner.plugins.agents.compact_schemas.CompactSchemas
inner: {}
