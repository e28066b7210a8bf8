# ADD's own installer (pilotspace/ADD, MIT).
use: commands
packages: [pilotspace-add==4.1.0]
run:
  - [pilotspace-add, init, .]
