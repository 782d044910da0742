"""Writes the tables of a comparison that show scores, tags and the judge's disagreements."""

from collections.abc import Iterator, Sequence

from agentbench.analysis.records import ModelSummary, Pair, ScoreDifference
from agentbench.reporting.tables import MOST_ROWS, TextFormatter, case_title, percent, percent_span

_MOST_TAGS = 40


def tag_tables(models: Sequence[ModelSummary], page: TextFormatter) -> Iterator[str]:
    """Write the figures of each tag. One that every case has says nothing new, and is left out."""
    parts = [(tag, model) for model in models for tag in model["tags"]]
    telling = {tag["tag"] for tag, model in parts if tag["cases"] < model["cases"]}
    names = sorted({name for tag, _ in parts if tag["tag"] in telling for name in tag["scores"]})
    rows = [
        {
            "Tag": tag["tag"],
            "Model": model["model"],
            "Cases": f"{tag['cases']:,}",
            "Pass rate": percent(tag["pass_rate"]),
            "95% interval": percent_span(tag["interval"]),
            **{
                f"Mean {name}": _number(tag["scores"][name]) if name in tag["scores"] else ""
                for name in names
            },
        }
        for tag, model in sorted(parts, key=lambda part: part[0]["tag"])
        if tag["tag"] in telling
    ]
    if rows:
        yield page.cut_table("Pass rates by tag", rows[: _MOST_TAGS * len(models)], len(rows), names=2)


def score_tables(models: Sequence[ModelSummary], pairs: Sequence[Pair], page: TextFormatter) -> Iterator[str]:
    means = [_mean(name, model) for model in models for name in model["scores"]]
    if means:
        yield page.table("Scores", sorted(means, key=lambda row: row["Score"]), names=2)
    for pair in pairs:
        if rows := [_difference(score) for score in pair["scores"]]:
            yield page.table(f"Scores from {pair['a']} to {pair['b']}", rows, names=2)
    for model in models:
        rows = [
            {"Case": case_title(each), "Criterion": each["name"], "Met": f"{each['met']} of {each['votes']}"}
            for each in model["judge_disagreements"]
        ]
        if rows:
            title = f"The judge disagreed with itself on the same conversation of {model['model']}"
            yield page.cut_table(title, rows[:MOST_ROWS], len(rows), names=2)


def _mean(name: str, model: ModelSummary) -> dict[str, str]:
    detail = model["score_details"][name]
    return {
        "Score": name,
        "Model": model["model"],
        "Cases": f"{detail['cases']:,}",
        "Mean": _number(model["scores"][name]),
        "95% interval": " to ".join(map(_number, detail["interval"])),
    }


def _difference(score: ScoreDifference) -> dict[str, str]:
    return {
        "Score": score["name"],
        "Verdict": score["verdict"],
        "Cases": f"{score['cases']:,}",
        "From": _number(score["a"]),
        "To": _number(score["b"]),
        "Difference": f"{score['difference']:+,.2f}",
        "95% interval": " to ".join(f"{end:+,.2f}" for end in score["interval"]),
    }


def _number(value: float) -> str:
    return f"{value:,.2f}"
