# A group chat: a copywriter and an art director take turns until the director approves.
agent: {$file: _group.yaml}
tags: [compare]

cases:
  - name: works until the director approves
    tags: [smoke]
    min_pass_rate: 0.8 # with `--repeat 5`, one trial may fail
    user: Write a slogan for electric cars.
    fake: # one step for each request, whichever agent makes it
      - say: Cars, but electric.
      - say: Not approved. It has no spark.
      - say: Silence the road.
      - say: Approved.
    expect:
      speakers: {$contains: Copywriter, $len: {$one_of: [2, 4, 6, 8, 10]}}
      replies: # each agent's last
        Copywriter: {$regex: \w, $len: {$lt: 200}}
        Director: {$regex: '(?i)^\W*approved\b'}
      stop: done
