# ADD's prompt and no skill. It shows how much of a gain the prompt alone brings.
prompt: add_control
