_target_: runner.plugins.agents.tool_loop.ToolLoop
workspace_tools: [read_file, write_file, edit_file, list_files, shell]
