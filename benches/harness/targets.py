"""The two shapes of a target: a ratio to other subjects, and a fixed bound."""

from collections.abc import Sequence

from .programs import OURS
from .row import Measurement, Verdict


def shown(value: float) -> str:
    """Three significant digits, without an exponent."""
    decimals = 0 if value >= 100 or value == int(value) else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}"


def against(
    run: Measurement,
    figure: str,
    rivals: Sequence[str],
    target: str,
    ratio: float = 1,
    subject: str = OURS,
    their_figure: str | None = None,
) -> Verdict:
    """Met when the subject's figure is under `ratio` times the lowest rival's."""
    ours = run.median(subject, figure)
    theirs = {name: value for name in rivals if (value := run.median(name, their_figure or figure))}
    if ours is None or not theirs:
        return _unjudged(run, subject, figure, target)
    best = min(theirs, key=theirs.__getitem__)
    found = f"{shown(ours)} against {shown(theirs[best])} ({best}): {ours / theirs[best]:.2f}×"
    absent = ", ".join(name for name in rivals if name not in theirs)
    return Verdict(
        figure, target, found, ours < ratio * theirs[best], absent and f"without {absent}"
    )


def at_most(run: Measurement, figure: str, target: str, most: float, subject: str) -> Verdict:
    """Met when one subject's figure is within the bound."""
    value = run.median(subject, figure)
    if value is None:
        return _unjudged(run, subject, figure, target)
    return Verdict(figure, target, shown(value), value <= most)


def worst(
    run: Measurement,
    measure: str,
    figures: Sequence[str],
    target: str,
    most: float = float("inf"),
    least: float = 0,
) -> Verdict:
    """Met when each of `figures` is within the bounds for every subject. Shows the worst."""
    values = [
        (value, subject)
        for subject in run.samples
        for figure in figures
        if (value := run.median(subject, figure)) is not None
    ]
    if run.errors or not values:
        return _unjudged(run, next(iter(run.errors), OURS), measure, target)
    value, subject = min(values) if least else max(values)
    found = shown(value) + (f" (worst: {subject})" if len(run.samples) > 1 else "")
    return Verdict(measure, target, found, least <= value <= most)


def _unjudged(run: Measurement, subject: str, measure: str, target: str) -> Verdict:
    if subject in run.errors:
        return Verdict(measure, target, "failed", met=False)
    return Verdict(measure, target, "nothing to compare", met=None)
