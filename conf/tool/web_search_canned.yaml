_target_: runner.plugins.tools.web_search.Canned
