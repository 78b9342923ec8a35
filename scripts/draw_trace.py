#!/usr/bin/env python3
"""Draws the streams of a gpukit trace as an SVG picture."""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH, LEFT, RIGHT, ROW = 960, 130, 20, 34
FIRST_STREAM_TRACK = 1 << 23
COLOURS = {"kernel": "#2e7d32", "host to device": "#1565c0", "device to host": "#d95f02"}
OTHER_COLOUR = "#757575"


@dataclass
class Slice:
    device: str
    stream: tuple[int, str]
    kind: str
    name: str
    start: float  # in microseconds
    end: float
    bandwidth: float | None


def read_slices(path: Path) -> list[Slice]:
    events = json.loads(path.read_text(encoding="utf-8"))
    names = {(e["pid"], e.get("tid")): e["args"]["name"] for e in events if e["ph"] == "M"}
    return [
        Slice(
            device=names[e["pid"], None],
            stream=(e["tid"], names[e["pid"], e["tid"]]),
            kind=e["name"] if e["cat"] == "copy" else e["cat"],
            name=e["name"],
            start=e["ts"],
            end=e["ts"] + e["dur"],
            bandwidth=e.get("args", {}).get("GB/s"),
        )
        for e in events
        if e["ph"] == "X" and e["tid"] >= FIRST_STREAM_TRACK
    ]


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    printable = "".join(c if c.isprintable() else "?" for c in words)
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(printable)}</text>'


def box(x: float, y: float, width: float, height: float, kind: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" '
        f'fill="{COLOURS.get(kind, OTHER_COLOUR)}"/>'
    )


def tick_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / 10))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 10)


def draw(slices: list[Slice]) -> str:
    first = min(one.start for one in slices)
    span = max(max(one.end for one in slices) - first, 1.0)
    scale = (WIDTH - LEFT - RIGHT) / span
    parts = []
    y = 6
    for device in sorted({one.device for one in slices}):
        parts.append(text(10, y + 16, device, 'font-weight="bold"'))
        y += 26
        for stream in sorted({one.stream for one in slices if one.device == device}):
            parts.append(text(10, y + 18, stream[1][:18]))
            for one in (one for one in slices if one.stream == stream):
                x, width = LEFT + (one.start - first) * scale, (one.end - one.start) * scale
                parts.append(box(x, y, max(width - 0.7, 0.5), ROW - 6, one.kind))
                label = one.name if one.bandwidth is None else f"{one.bandwidth:.0f} GB/s"
                if width > 5.6 * len(label) + 2:
                    style = 'fill="white" font-size="10" text-anchor="middle"'
                    parts.append(text(x + width / 2, y + 18, label, style))
            y += ROW

    step = tick_step(span)
    for tick in range(int(span / step) + 1):
        x = LEFT + tick * step * scale
        parts.append(f'<path d="M{x:.1f} {y}v5" stroke="black"/>')
        parts.append(text(x, y + 18, f"{tick * step / 1000:g} ms", 'text-anchor="middle"'))
    for place, kind in enumerate(sorted({one.kind for one in slices})):
        parts.append(box(LEFT + place * 130, y + 32, 12, 12, kind))
        parts.append(text(LEFT + place * 130 + 17, y + 42, kind))

    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 54}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    try:
        slices = read_slices(arguments.trace)
        if not slices:
            sys.exit(f"{arguments.trace} has no work on any stream")
        arguments.picture.write_text(draw(slices), encoding="utf-8")
    except OSError as error:
        sys.exit(str(error))
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"{arguments.trace} is not a finished gpukit trace: {error!r}")


if __name__ == "__main__":
    main()
