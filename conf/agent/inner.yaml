# The agent of a role (a cascade's tier, a voter) that names none.
use: tool_loop
