"""A restaurant's tables. Nothing is annotated: types and descriptions come from the docstrings."""

from agentbench import kernel_function


class Booking:
    def __init__(self):
        self.tables = {"indoor": [2], "dehor": [2, 4, 6]}  # the seats at each free table

    @kernel_function
    def check_availability(self, num_people, preference):
        """Checks whether a table is free.

        Args:
            num_people (int): The number of people.
            preference (str): "indoor", or "dehor" for outside.
        """
        return self._first_fit(num_people, preference) is not None

    @kernel_function
    def make_booking(self, num_people, preference):
        """Books a table.

        Args:
            num_people (int): The number of people.
            preference (str): "indoor", or "dehor" for outside.
        """
        seats = self._first_fit(num_people, preference)
        if seats is None:
            raise ValueError(f"no {preference} table is free for {num_people}")
        self.tables[preference].remove(seats)
        return f"Booking confirmed: {preference} table for {num_people}."

    def _first_fit(self, num_people, preference):
        if preference not in self.tables:
            raise ValueError('preference must be "indoor" or "dehor"')  # the model reads this
        return next((seats for seats in self.tables[preference] if seats >= num_people), None)
