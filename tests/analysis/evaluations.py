"""Traces like those of `samespan.evaluate()`."""

from tests.analysis.builders import chat, run, score, workflow, write, write_scores


def write_evaluation(folder, candidates, *, tasks=12, unscored=0):
    """Each candidate has the number of tasks that it gets right, and the input tokens of a try."""
    path = folder / "t.jsonl"
    for name, (right, tokens) in candidates.items():
        for n in range(tasks):
            calls = [chat(1, 90, tokens=(tokens, 0))] if tokens else []
            labels = {"candidate": name, "task": f"t{n}"}
            spans = run(
                workflow(name, 0, 100 + n, *calls), framework="custom", session=f"{name}-{n}", attrs=labels
            )
            write(path, spans)
            if n >= unscored:
                write_scores(path, score(spans, "correct", float(n < right)))
    return folder
