name: Host
description: Checks and books restaurant tables. # what the front desk is told about this agent
instructions: {$file: host.md} # any value may come from a file
plugins:
  booking: plugins.py:Booking
settings: {max_rounds: 5}
