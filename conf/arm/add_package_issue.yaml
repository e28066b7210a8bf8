# arm=add_package, with its prompt for an issue in a repository.
use: add_package
prompt: add_package_issue
