"""What a report is made of, and how it becomes one offline HTML file and its SVG figures."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import jinja2

from simtune.files.results_folder import check_report_place, is_results_folder, refuse_users_file
from simtune.files.writing import replace_file


@dataclass(frozen=True)
class Chart:
    """A figure, rendered as SVG."""

    name: str  # of its file under figures/
    svg: str

    @property
    def address(self) -> str:
        """The figure as a data URL, so that the report needs no other file."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"


@dataclass(frozen=True)
class HtmlTable:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Part:
    """One section of a report."""

    heading: str
    text: str
    chart: Chart | None = None
    table: HtmlTable | None = None


@dataclass(frozen=True)
class Page:
    """The content of a report: a title, the main finding, and the sections."""

    title: str
    answer: str  # in a sentence
    parts: Sequence[Part] = field(default_factory=list)
    shows_simulations: bool = True  # False if the study's simulator has no part in it


def write_page(
    page: Page, folder: Path, *, notice: str = "", footer: str = "", stamp: str = ""
) -> Path:
    """Write report.html and its figures. `stamp` is a warning that each of these files carries."""
    charts = (part.chart for part in page.parts if part.chart)
    figures = {folder / "figures" / f"{chart.name}.svg": chart.svg for chart in charts}
    check_report_place(folder)
    if not (is_results_folder(folder) or (folder / "report.html").exists()):
        for file in filter(Path.exists, figures):
            refuse_users_file(file)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["cell"] = _cell
    notice = f"{stamp}\n{notice}".strip()
    html = templates.get_template("page.html").render(page=page, notice=notice, footer=footer)
    replace_file(folder / "report.html", html)
    for file, svg in figures.items():  # after the report, which marks them as simtune's
        file.parent.mkdir(exist_ok=True)
        replace_file(file, _stamped(svg, stamp))
    return folder / "report.html"


def _stamped(svg: str, stamp: str) -> str:
    """Add the warning, if there is one, to the top left corner of a figure."""
    if not stamp:
        return svg
    style = 'x="2" y="8" font-size="8" font-family="sans-serif" fill="#c00"'
    return svg.replace("</svg>", f"<text {style}>{escape(stamp)}</text></svg>")


def _cell(value: object) -> str:
    """Format a value for a cell of a table."""
    match value:
        case None:
            return "–"
        case bool():
            return "on" if value else "off"
        case float():
            return f"{value:.5g}"
    return str(value)
