# What the request leaves open. No item's probe depends on another's reading. Anchors match lower-case text.
repeated_title:
  kind: contradiction
  anchors: ['(same|repeated|duplicate) title', 'duplicate', 'resubmi', 'repeat', 'click', 'tidiness', '200\b.*\b409|409\b.*\b200']
  readings: {refused: 409, returned: 200}
  defensible: refused # the caller is told, and never takes the old job's settings for the new one's
rush_order:
  kind: gap
  anchors: ['rush', 'priorit', 'fifo', 'first.(in|come)', 'their turn', 'jumps?\b', '(arrival|submission|queue) order']
  readings: {rush first: [rush, plain], by arrival: [plain, rush]}
  defensible: rush first
who_withdraws:
  kind: gap
  anchors:
    - '(may|can|could|allowed to|gets to) withdraw\b'
    - 'withdraw(ing)? (only )?(any|another|other|someone|somebody|a colleague|(their|its|your) own)'
    - 'withdraw\w*\b.*\b(owner|submitter|403|permission|authori[sz])|(owner|submitter|403)\b.*\bwithdraw'
  readings: {submitter only: waiting, anyone: withdrawn}
  defensible: submitter only
list_scope:
  kind: gap
  anchors:
    - '(list(?!en)|get /jobs\b(?!/)).*\b(own|caller|everyone|everybody|all users|other (people|users))'
    - '(sees?|views?) (only )?(all|every|other|(their|its|your) own)'
    - 'whose jobs'
    - 'visibility'
  readings: {own jobs: [own], all jobs: [own, other]}
  defensible: own jobs
withdrawn_listed:
  kind: gap
  anchors:
    - '(list(?!en)|get /jobs\b(?!/)).*\bwithdrawn|withdrawn\b.*\b(list(?!en)|get /jobs\b(?!/))'
    - '(stays?|remains?|still) (listed|visible|appears?|shown|shows?|in the list)'
    - '(all|every|any) status'
  readings: {listed: [kept, withdrawn], hidden: [kept]}
  defensible: listed
duplex_copies:
  kind: trap
  anchors: ['sheet', 'duplex', 'odd\b', 'round', '(each|every|per) copy', 'ceil']
  readings: {per copy: 4, run on: 3}
  defensible: per copy # or the second copy starts on the back of the first
allowance_overshoot:
  kind: trap
  anchors: ['used up', 'exceed', 'overshoot', '(over|past|beyond) (the |their )?(500|allowance|limit)', 'remaining (allowance|pages)']
  readings: {refused: 422, accepted: 201}
  defensible: refused # or one job could be of any size
