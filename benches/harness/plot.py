"""The headline figures as an SVG: one panel of bars for each."""

from collections.abc import Iterator
from html import escape

from .load import HTTP_CPU, ROUND_TRIP, STDIO_CPU
from .programs import FLOOR, OURS, RUST_PEERS
from .results import Results
from .row import Measurement
from .rows.calls import IDLE_MEMORY, PLAIN, START_TIME
from .rows.cost import SOURCE_LINES
from .targets import shown

PANELS = [
    ("http", HTTP_CPU),
    ("http", PLAIN + HTTP_CPU),
    ("stdio", STDIO_CPU),
    ("stdio", PLAIN + STDIO_CPU),
    ("stdio", ROUND_TRIP),
    ("start", START_TIME),
    ("start", IDLE_MEMORY),
    ("lines", SOURCE_LINES),
]
NAMES = {"typescript": "TypeScript SDK", "fastmcp": "FastMCP", FLOOR: "floor (no MCP)"}
COLOURS = {OURS: "#0b62d6", FLOOR: "#d9dde3"}
PEER_COLOUR = "#8b95a3"
MARGIN, HEADER, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE = 24, 80, 420, 104, 240, 22


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _medians(run: Measurement, figure: str) -> dict[str, float]:
    values = {name: value for name in run.samples if (value := run.median(name, figure))}
    if figure == SOURCE_LINES:
        values.pop(FLOOR, None)
    return dict(sorted(values.items(), key=lambda item: item[1]))


def _panel(title: str, values: dict[str, float]) -> Iterator[str]:
    # The scale is linear and fits the compiled servers. A far longer bar is drawn broken.
    compiled = [value for name, value in values.items() if name in (OURS, FLOOR, *RUST_PEERS)]
    limit = 1.5 * max(compiled or values.values())
    full = min(limit, max(values.values()))
    yield _text(0, 0, title, 'font-size="14" font-weight="600"')
    for number, (name, value) in enumerate(values.items()):
        y, width = 12 + number * LINE, max(1.5, min(value / full, 1) * BAR_WIDTH)
        weight = 'font-weight="700"' if name == OURS else ""
        yield _text(LABEL_WIDTH - 8, y + 12, NAMES.get(name, name), f'text-anchor="end" {weight}')
        colour = COLOURS.get(name, PEER_COLOUR)
        yield f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width:.1f}" height="16" fill="{colour}"/>'
        if value > full:
            cut = f"M{LABEL_WIDTH + BAR_WIDTH - 24} {y + 17}l7 -18m6 0l-7 18"
            yield f'<path d="{cut}" stroke="#fff" stroke-width="3"/>'
        yield _text(LABEL_WIDTH + width + 6, y + 12, shown(value), weight)


def svg(results: Results) -> str | None:
    """None when no headline figure has been measured."""
    panels = [
        (figure, values)
        for row, figure in PANELS
        if row in results and (values := _medians(results[row], figure))
    ]
    if not panels:
        return None
    panel_height = 48 + LINE * max(len(values) for _, values in panels)
    width, height = 2 * (MARGIN + PANEL_WIDTH), HEADER + panel_height * ((len(panels) + 1) // 2)
    title = "The same MCP server in each framework"
    note = "Shorter is better. Medians of interleaved rounds. A broken bar runs off the scale."
    size = f'viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
    font = 'font-family="system-ui, sans-serif" font-size="12" fill="#1c2430"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(MARGIN, 34, title, 'font-size="18" font-weight="700"'),
        _text(MARGIN, 54, note, 'fill="#566070"'),
    ]
    for number, (figure, values) in enumerate(panels):
        x, y = MARGIN + number % 2 * PANEL_WIDTH, HEADER + 12 + number // 2 * panel_height
        parts += [f'<g transform="translate({x} {y})">', *_panel(figure, values), "</g>"]
    return "\n".join([*parts, "</svg>\n"])
