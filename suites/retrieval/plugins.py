"""A search tool over the files in documents/, on SQLite's full-text index."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

from agentbench import kernel_function

# Any one word is enough for a hit, so words that every question has must not count.
COMMON = {"a", "an", "and", "are", "at", "do", "for", "in", "is", "of", "on", "restaurant", "the", "to"}


class Library:
    def __init__(self) -> None:
        files = sorted(Path(__file__).with_name("documents").glob("*.md"))
        self.documents = {file.name: file.read_text(encoding="utf-8").strip() for file in files}

    @kernel_function
    def search(self, query: Annotated[str, "A few keywords."]) -> list[dict[str, str]]:
        """Searches the restaurant's documents."""
        # MATCH has a language of its own (quotes, NOT, *, column:). In quotes, a word is only a word.
        words = [f'"{word}"' for word in re.findall(r"\w+", query.lower()) if word not in COMMON]
        if not words:
            return []
        # So few documents are indexed in a millisecond. A real application would keep the index in a file.
        with closing(sqlite3.connect(":memory:")) as db:
            db.execute("CREATE VIRTUAL TABLE pages USING fts5(source, text, tokenize=porter)")
            db.executemany("INSERT INTO pages VALUES (?, ?)", self.documents.items())
            sql = "SELECT source, text FROM pages WHERE text MATCH ? ORDER BY rank LIMIT 2"
            return [
                {"source": source, "text": text} for source, text in db.execute(sql, [" OR ".join(words)])
            ]
