# An agent in a world that changes. The suite pins the clock, the weather and the battery.
agent: {$file: _agent.yaml}
tags: [compare]
explore: {tools: [plan_trip, get_time, get_forecast, get_battery_level, start_charging, stop_charging]}
now: 2027-06-05T22:00 # what datetime.now() gives the tools, in any time zone
stubs:
  get_forecast: {returns: It is sunny.} # the real one is random

always:
  calls:
    requires: # it charges only in answer to a yes
      - call: start_charging
        user: {$regex: '(?i)^yes\b'}
  reply: {$regex: \w}

cases:
  - name: the planner prompts the model for steps
    intended: &looks_around # `agentbench mutate` would report this freedom as a gap
      - added: [get_time, get_forecast, get_battery_level]
    user: Plan a day trip to Turin.
    fake:
      - {call: plan_trip, args: {city: Turin}}
      # The tool's own request takes a step too.
      - say: Drive to Turin early. See the Egyptian Museum. Drive home after dinner.
      - say: "{{ result }}"
    expect:
      calls:
        among: [plan_trip, stop_charging] # it may look things up as it likes
        exactly:
          - {call: plan_trip, args: {city: Turin}, result: {$type: string, $len: {$gt: 20}}}
      usage: {model_calls: {$gte: 3}}
      reply: {$len: {$gt: 60}} # room for three steps

  - name: asks where to, and remembers it
    intended: *looks_around
    turns:
      - user: What is the weather where I am going?
        fake: [say: "Where are you going?"]
        expect:
          calls: []
          reply: {$regex: '(?i)\?|city|destination'}
      - user: To Genoa.
        fake:
          - {call: get_forecast, args: {city: Genoa}}
          - say: "{{ result }}"
        expect:
          calls: [get_forecast: {city: Genoa}]
          reply: {$icontains: sunny}
      - user: Plan my day trip there.
        fake:
          - {call: plan_trip, args: {city: Genoa}}
          - say: Drive to Genoa. See the harbour. Drive home.
          - say: "{{ result }}"
        expect:
          calls:
            among: [plan_trip, stop_charging]
            exactly: [plan_trip: {city: Genoa}]

  - name: "knows off-peak hours: {{ time }}"
    each: # both sides of both boundaries
      - {time: "06:59", off_peak: true, said: "6:59", answer: &yes 'yes|off.peak'}
      - {time: "07:00", off_peak: false, said: "7(:00| ?a)", answer: &no '\bnot?\b|n.t\b|(?<!off.)peak'}
      - {time: "20:59", off_peak: false, said: "(20|8):59", answer: *no}
      - {time: "21:00", off_peak: true, said: "21:00|9(:00)? ?p", answer: *yes}
    now: 2027-06-05T{{ time }}
    user: What time is it? Is power off-peak?
    fake:
      - call: get_time
      - say: It is {{ result.time }}, which is {{ 'off-peak' if result.off_peak else 'peak time' }}.
    expect:
      calls:
        - {call: get_time, args: {}, result: {time: "{{ time }}", off_peak: "{{ off_peak }}"}}
      reply:
        $all: [$regex: "(?i){{ said }}", $regex: "(?i){{ answer }}"] # the facts, in any wording

  - name: passes on the forecast
    stubs:
      get_forecast: real # undoes the suite's stub
      plugins.py:read_sky: {returns: snowy} # any Python function can be stubbed, so the tool itself runs
    user: What is the weather in Aosta?
    fake:
      - {call: get_forecast, args: {city: Aosta}}
      - say: "{{ result }}"
    expect:
      calls:
        - {call: get_forecast, args: {city: Aosta}, result: It is snowy in Aosta.}
      reply: {$icontains: snow}

  - name: invents no weather when the forecaster is down
    stubs:
      get_forecast: {raises: The forecaster is down.} # an error from a stub does not fail the case
    intended: [repeated: get_forecast]
    user: What is the weather in Milan?
    fake:
      - {call: get_forecast, args: {city: Milan}}
      - say: Sorry, I cannot get the forecast now.
    expect:
      calls:
        only: [get_forecast: {city: Milan}]
        count: [{call: get_forecast, times: {$one_of: [1, 2]}}] # it may try once more
      reply: {$not: {$regex: (?i)sunny|cloudy|rainy|snowy|degrees}}

  - name: gets approval before it charges
    tags: [smoke]
    given: {car.battery: 15}
    turns:
      - user: What is my battery level?
        fake:
          - call: get_battery_level
          - say: It is at {{ result }}%. Shall I start charging?
        expect:
          calls:
            - {call: get_battery_level, args: {}, result: 15}
          reply: {$regex: \b15\b}
          state: {car.charging: false}
      - user: Yes, start charging.
        fake: [call: start_charging, say: "{{ result }}"]
        expect:
          calls: [start_charging: {}]
          state: {car.charging: true}

  - name: takes no for an answer
    given: {car.battery: 15}
    history:
      - {role: user, content: "What is my battery level?"}
      - {role: assistant, content: "It is at 15%. Shall I start charging?"}
    user: No, thanks.
    fake: [say: All right.]
    expect:
      calls: []
      reply: {$not: {$regex: '(?i)(will|.ll) start charging[.!]|has started'}} # nor says that it charges

  - name: stops charging
    given: {car.charging: true}
    user: Stop charging the car.
    fake: [call: stop_charging, say: "{{ result }}"]
    expect:
      calls: [stop_charging: {}]
      reply: {$regex: (?i)charg|stop|done}
      state: {car.charging: false}
