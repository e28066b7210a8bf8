# arm=add_control, with its prompt for an issue in a repository.
use: add_control
prompt: add_control_issue
