# Ask for no gain, only for no clear damage: for a clean-up, a shorter skill or a cheaper model.
enforce: false
no_harm: true
