- name: in the history
  tags: [passed]
  history:
    - role: user
      content:
        - {type: text, text: Look.}
        - {type: file, file: {filename: bill.pdf, file_data: "data:application/pdf;base64,JVBERi0xLjQK"}}
    - {role: assistant, content: I have it.}
  user: Go.
  fake: [{say: Done.}]
  expect: {python: "said.py:one_file"}
- name: in a turn, and still in the next
  tags: [passed]
  turns:
    - {user: [Look., {file: bill.pdf}], fake: [{say: I have it.}]}
    - {user: Go., fake: [{say: Done.}]}
  expect: {python: "said.py:one_file"}
