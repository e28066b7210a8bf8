# Promote only a significant gain, with a drop of 10 points ruled out on the holdout. It needs a few hundred tasks.
enforce: false
strict: true
