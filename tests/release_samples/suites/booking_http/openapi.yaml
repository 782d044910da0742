# The restaurant's API. It has no operation ids, so each tool is named by its method and path.
openapi: 3.1.0
info: {title: Restaurant, version: "1"}
servers:
  - url: http://127.0.0.1:18480 # server.py
paths:
  /availability:
    get: # get_availability
      summary: Checks whether a table is free.
      parameters:
        - {name: num_people, in: query, required: true, schema: {$ref: "#/components/schemas/People"}}
        - {name: preference, in: query, required: true, schema: {$ref: "#/components/schemas/Area"}}
      responses:
        "200": {description: Whether a table is free.}
  /bookings:
    post: # post_bookings
      summary: Books a table.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [num_people, preference]
              properties:
                num_people: {$ref: "#/components/schemas/People"}
                preference: {$ref: "#/components/schemas/Area"}
      responses:
        "201": {description: The table is booked.}
        "409": {description: No table is free.}
components:
  schemas:
    People: {type: integer, minimum: 1}
    Area: {type: string, enum: [indoor, dehor], description: dehor means outside.}
