calls:
  requires:
    - call: make_booking
      after: {call: check_availability, result: true}
      same: [num_people, preference]
