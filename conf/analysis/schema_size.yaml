_target_: runner.plugins.analyses.schema_size.SchemaSize
model: ${model}
tools: ${oc.select:agent.workspace_tools,[]}
