_target_: runner.plugins.scorers.tool_call.ToolCall
