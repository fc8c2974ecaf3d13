"""What TAs have decided about how a submission is to be read."""

from pydantic import BaseModel


class Rulings(BaseModel):
    #: For a notebook, the file that counts.
    copies: dict[str, str] = {}
    #: By a leftover's digest, the questions that it answers, which may be none.
    leftovers: dict[str, list[str]] = {}

    def placed_at(self, question: str) -> set[str]:
        return {left for left, questions in self.leftovers.items() if question in questions}
