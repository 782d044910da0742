agent: {python: "crewai_app.py:crew"}
cases:
  - name: the message fills the open placeholder
    tags: [passed]
    agent: {context: {guest: Ada}}
    turns:
      - {user: soup, fake: [{call: motto}, {say: Made.}, {say: Good.}]}
      - {user: bread, fake: [{say: Baked.}, {say: Dry.}]}
    expect:
      calls: [{call: motto, agent: Cook, ran: true}]
      speakers: [Cook, Critic, Cook, Critic]
      reply: Dry.
      python: "said.py:the_second_dish"
  - name: two placeholders are open
    tags: [error]
    user: soup
    expect: {reply: Good.}
  - name: an image is refused
    tags: [error]
    agent: {python: "crewai_app.py:agent"}
    history: [{role: user, content: [{type: image_url, image_url: {url: "data:image/png;base64,AA=="}}]}]
    user: Go.
    fake: [{say: Done.}]
    expect: {reply: Done.}
  - name: a project's class is a factory
    tags: [passed]
    agent: {factory: "crewai_app.py:Kitchen"}
    user: soup
    fake: [{call: motto}, {say: Made.}]
    expect: {calls: [{call: motto, agent: Cook}], reply: Made., python: "crewai_app.py:telemetry_is_off"}
  - name: the tools of an agent that stays idle are known
    tags: [passed]
    agent: {python: "crewai_app.py:managed"}
    user: Go.
    fake: [{say: Hello.}]
    expect: {calls: {never: [door_code]}}
  - name: a call in text is not lost beside an agent that offers tools
    tags: [error]
    agent: {python: "crewai_app.py:mixed"}
    user: Soup
    fake:
      - say: Made.
      - say: "Thought: Look.\nAction: door_code\nAction Input: {}"
      - say: "Thought: Known.\nFinal Answer: Done."
    expect: {calls: []}
