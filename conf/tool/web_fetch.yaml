_target_: runner.plugins.tools.web_fetch.WebFetch
