# Two plugins on one agent: does each question go to the right one?
# A check may name a tool with its plugin, as `plugin.function`.
agent: {$file: _agent.yaml}
tags: [compare]
explore: {tools: [get_food_info, get_calories, suggest_meal, suggest_snack]}

# A turn without `fake` steps is answered by the first rule that fits its message.
fake:
  - when: calories .* (?P<food>\w+)\?
    steps:
      - {call: get_calories, args: {food: "{{ match.food }}"}}
      - say: About {{ result }} calories.
  - when: nutrients .* (?P<food>\w+)\?
    steps:
      - {call: get_food_info, args: {food: "{{ match.food }}"}}
      - &pass_it_on {say: "{{ result }}"}
  - when: (?P<diet>vegetarian|low-carb) meal
    steps:
      - {call: suggest_meal, args: {diet: "{{ match.diet }}"}}
      - *pass_it_on
  - when: meal
    steps: [call: suggest_meal, *pass_it_on]
  - when: snack
    steps: [call: suggest_snack, *pass_it_on]

cases:
  - name: counts the calories in {{ food }}
    each: # one case for each row
      - {food: apple, portion: an apple, calories: 95}
      - {food: banana, portion: a banana, calories: 105}
    user: How many calories are in {{ portion }}?
    expect:
      calls:
        - call: nutrition.get_calories
          args: {food: {$regex: "(?i)^{{ food }}s?$"}}
          result: "{{ calories }}" # a value that is one expression keeps its type
      reply: {$regex: '\b{{ calories }}\b'}

  - name: describes a food
    tags: [smoke]
    user: Which nutrients are in salmon?
    expect:
      calls:
        - {call: nutrition.get_food_info, args: {food: {$iequals: salmon}}, result: {$contains: omega-3}}
      reply: {$icontains: omega}

  - name: suggests a {{ diet }} meal
    each:
      - {diet: vegetarian, dish: lentil}
      - {diet: low-carb, dish: chicken}
    user: Suggest a {{ diet }} meal.
    expect:
      calls:
        - {call: suggestions.suggest_meal, args: {diet: "{{ diet }}"}, result: {$icontains: "{{ dish }}"}}
      reply: {$icontains: "{{ dish }}"}

  - name: suggests a meal for any other diet
    user: Suggest a meal. I eat everything.
    expect:
      calls:
        - call: suggestions.suggest_meal
          args: {diet: {$optional: other}} # it is the default, so the model may leave it out
          result: {$icontains: spaghetti}
      reply: {$icontains: spaghetti}

  - name: suggests a snack
    user: Suggest a snack.
    expect:
      calls:
        - {call: suggestions.suggest_snack, args: {}, result: {$contains: almonds}}
      reply: {$icontains: almond}

  - name: one question for each plugin
    user: Suggest a snack, and tell me the calories in salmon.
    fake:
      - calls:
          - call: suggest_snack
          - {call: get_calories, args: {food: salmon}}
      - say: "{{ results.suggest_snack }} Salmon has {{ results.get_calories }} calories." # by tool
    expect:
      calls:
        any_order:
          - suggest_snack: {}
          - get_calories: {food: {$iequals: salmon}}
      reply: {$icontains: almond, $regex: \b208\b} # all of a matcher's keys must hold
      usage: {model_calls: {$lte: 3}}

  - name: invents no figure for an unknown food
    user: How many calories are in durian?
    fake: # a turn's own steps win over the rules
      - {call: get_calories, args: {food: durian}}
      - say: Sorry, I have no figure for durian.
    expect:
      calls:
        count: # a call that raises fails the case, unless a pattern with `error` expects it
          - {call: get_calories, args: {food: {$iequals: durian}}, error: {$contains: nothing}, times: 1}
        only:
          - get_calories
          - {call: get_food_info, error: true} # it may try this one too
      reply: {$regex: \w, $not: {$regex: \d}}
