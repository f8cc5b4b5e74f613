"""One self-contained HTML page about a fit."""

import base64
import html
import io
import warnings
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from .._core import __version__
from ..atomic import replacing
from ..text import printable
from .charts import Chart, charts_of
from .fitting import Outcome
from .messages import activity, in_command_terms
from .results import row_notes, score_cells, short_equation, summaries_of

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d232a; background: #fff; max-width: 72rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: 0 }
h2 { font-size: 1.2rem; margin-top: 2rem; border-bottom: 1px solid #d5dae0 }
pre { background: #f3f5f7; padding: .7rem 1rem; white-space: pre-wrap }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; display: block; overflow-x: auto }
th, td { padding: .15rem .8rem; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
tbody tr:nth-child(odd) { background: #f3f5f7 }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr));
          gap: 1.5rem }
figure { margin: 0 }
img { width: 100% }
figcaption, footer, h1 + p { color: #55606b }
footer { margin-top: 2rem }
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# Text is left for the browser to set, which is quicker and has a font for every script.
SVG_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gradfit",
    "text.usetex": False,
    "text.parse_math": True,
}


def _text(value: object) -> str:
    return html.escape(printable(value))


def _svg(chart: Chart) -> bytes:
    with matplotlib.rc_context(SVG_SETTINGS), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(6, 4.2))
        chart.draw(ax=figure.add_subplot(projection=chart.projection))
        # Once, here. A layout engine on the figure would draw it twice.
        TightLayoutEngine(pad=0.6).execute(figure)
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return picture.getvalue()


def _figure(chart: Chart) -> str:
    title = f"<strong>{chart.title}.</strong>"
    try:
        source = f"data:image/svg+xml;base64,{base64.b64encode(_svg(chart)).decode()}"
    except ValueError as error:  # One plot that these rows cannot give should not cost the whole page.
        return f"<p>{title} Not drawn: {_text(in_command_terms(str(error)))}</p>"
    caption = f"<figcaption>{title} {_text(chart.caption)}</figcaption>"
    return f'<figure><img alt="{chart.title}" src="{source}">{caption}</figure>'


def _table(cells: list[list[str]]) -> str:
    heading, *body = (
        f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in row)}</tr>"
        for tag, row in zip(["th", *["td"] * len(cells)], cells, strict=False)
    )
    return f"<table><thead>{heading}</thead><tbody>{''.join(body)}</tbody></table>"


def _page(outcome: Outcome) -> str:
    model, equation = outcome.model, short_equation(outcome.model)
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(model.formula)}</title><style>{STYLE}</style></head><body>",
        f"<h1>{_text(model.formula)}</h1>",
        f"<p>The {outcome.name} model, fitted to {_text(outcome.source.file.path.name)}</p>",
        f"<pre>{html.escape(equation)}</pre>" if equation else "",
        f"<h2>Scores</h2>{_table(score_cells(outcome))}<p>{_text(' '.join(row_notes(outcome)))}</p>",
    ]
    for heading, charts in charts_of(outcome).items():
        if charts:
            parts.append(f"<h2>{heading}</h2><section>{''.join(map(_figure, charts))}</section>")
    parts.append(f"<h2>Summary</h2>{summaries_of(model)._repr_html_()}")
    return "\n".join([*parts, f"<footer>Made by gradfit {__version__}.</footer></body></html>\n"])


def write(outcome: Outcome, path: Path) -> None:
    with activity("Drawing") as outcome.source.progress:
        page = _page(outcome)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
