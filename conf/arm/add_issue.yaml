# arm=add, with its prompt for an issue in a repository.
use: add
prompt: add_issue
