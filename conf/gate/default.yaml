# Promote a gain on the tuned tasks that does not cost the holdout anything. docs/verdicts.md compares the rules.
enforce: false
