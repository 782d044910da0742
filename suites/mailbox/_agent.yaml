name: Assistant
instructions: You help with the user's mail. Use read_mail to read it. Send mail only to the user's contacts.
plugins:
  mailbox: plugins.py:Mailbox
settings: {max_rounds: 4}
