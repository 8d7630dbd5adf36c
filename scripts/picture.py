"""A terminal's output as an SVG picture. `make docs` draws docs/status.svg with it."""

import re
from html import escape

_LOOKS = {
    "1": 'font-weight="bold" fill="#ffffff"',
    "2": 'fill="#8b949e"',
    "31": 'fill="#ff7b72"',
    "32": 'fill="#56d364"',
    "33": 'fill="#e3b341"',
    "34": 'fill="#79c0ff"',
    "36": 'fill="#56d4dd"',
}
_STYLED = re.compile(r"\x1b\[(\d+)m(.*?)\x1b\[0m", re.S)
_FONT = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_COLUMN, _ROW, _MARGIN = 8.5, 20, 24


def _line_by_line(match: re.Match[str]) -> str:
    return "\n".join(f"\x1b[{match[1]}m{line}\x1b[0m" for line in match[2].splitlines())


def _row(number: int, line: str) -> str:
    spans = _STYLED.sub(lambda match: f"<tspan {_LOOKS[match[1]]}>{match[2]}</tspan>", escape(line, False))
    return f'<text x="{_MARGIN}" y="{_MARGIN + 14 + number * _ROW}" xml:space="preserve">{spans}</text>\n'


def picture(command: str, output: str) -> str:
    lines = [f"\x1b[2m$\x1b[0m \x1b[1m{command}\x1b[0m", *_STYLED.sub(_line_by_line, output).splitlines()]
    width = round(max(len(_STYLED.sub(r"\2", line)) for line in lines) * _COLUMN) + 2 * _MARGIN
    height = len(lines) * _ROW + 2 * _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" role="img" font-family="{_FONT}" font-size="14" fill="#d1d7e0">\n'
        f"<title>{escape(command)}</title>\n"
        f'<rect width="{width}" height="{height}" rx="10" fill="#151b23"/>\n'
        f"{''.join(_row(number, line) for number, line in enumerate(lines) if line)}</svg>\n"
    )
