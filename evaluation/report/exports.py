"""A report's table as CSV, with every digit, and as LaTeX, as it is shown."""

import re
from pathlib import Path

import pandas as pd

from ...files import write_csv, write_text
from .blocks import Table

LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        # At the start of a row, these would be read as options of the line break before them.
        "[": "{[}",
        "*": "{*}",
        "α": r"$\alpha$",
        "β": r"$\beta$",
        "γ": r"$\gamma$",
        "²": "$^2$",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "‡": r"$^\ddagger$",
        "★": r"$\star$",
        "▲": r"$\uparrow$",
        "▼": r"$\downarrow$",
        "–": "--",
    }
)
PREAMBLE = "% Needs \\usepackage{booktabs,graphicx}. Names in other scripts need XeLaTeX or LuaLaTeX."


def latex_text(text: str) -> str:
    one_line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)
    # An empty group keeps two hyphens from becoming a dash.
    return "-{}".join(part.translate(LATEX) for part in re.split(r"-(?=-)", one_line))


def latex_table(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    heading = [line([latex_text(column.title) for column in table.columns])]
    if groups := table.groups():
        heading.insert(0, line([rf"\multicolumn{{{size}}}{{c}}{{{latex_text(g)}}}" for g, size in groups]))
    body = []
    for row in table.cells():
        texts = [
            latex_text(f"{column.show(cell)}{cell.mark}{' ★' * cell.star}")
            for column, cell in zip(table.columns, row, strict=True)
        ]
        body.append(line([rf"\textbf{{{t}}}" if c.tone == "best" else t for t, c in zip(texts, row, strict=True)]))
    alignment = "".join("l" if column.format is None else "r" for column in table.columns)
    lines = [
        PREAMBLE,
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{latex_text(f'{table.title}. {table.note}'.strip())}}}",
        rf"\label{{tab:{table.file}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *[r"\toprule", *heading, r"\midrule", *body, r"\bottomrule"],
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def export(table: Table, folder: Path) -> list[Path]:
    """Write the table under its `file` name. A column with no title is a drawing, and is left out."""
    kept = [at for at, column in enumerate(table.columns) if column.title]
    rows = [[row[at] for at in kept] for row in table.cells()]
    table = Table(table.title, [table.columns[at] for at in kept], rows, table.note, table.file)
    titles = [column.title for column in table.columns]
    names = [f"{c.group} {c.title}".strip() if titles.count(c.title) > 1 else c.title for c in table.columns]
    # Labels such as "asset" may repeat a heading, and `write_csv` needs distinct ones.
    names = [f"{name} ({at + 1})" if name in names[:at] else name for at, name in enumerate(names)]
    csv, tex = folder / f"{table.file}.csv", folder / f"{table.file}.tex"
    write_csv(csv, pd.DataFrame([[cell.value for cell in row] for row in rows], columns=names))
    write_text(tex, latex_table(table))
    return [csv, tex]
