- name: in the history
  tags: [passed]
  history:
    - role: user
      content:
        - {type: text, text: Look.}
        - {type: image_url, image_url: {url: "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgBwAACQAIICPDjAAAAABJRU5ErkJggg=="}}
    - {role: assistant, content: I have it.}
  user: Go.
  fake: [{say: Done.}]
  expect: {python: "said.py:one_image"}
- name: in a turn, and still in the next
  tags: [passed]
  turns:
    - {user: [Look., {image: dot.png}], fake: [{say: I have it.}]}
    - {user: Go., fake: [{say: Done.}]}
  expect: {python: "said.py:one_image"}
