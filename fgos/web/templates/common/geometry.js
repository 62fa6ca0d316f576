// Points are [x, y]. A line or a ring is a list of them.

const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function distanceToLines(point, lines) {
  const at = L.point(point);
  let least = Infinity;
  for (const line of lines) {
    line.forEach((end, index) => {
      least = Math.min(least, L.LineUtil.pointToSegmentDistance(at, L.point(end), L.point(line[index - 1] ?? end)));
    });
  }
  return least;
}

/** Whether a point lies inside an odd number of the rings, so that a ring within another is a hole. */
function isInside([x, y], rings) {
  let inside = false;
  for (const ring of rings) {
    ring.forEach(([x1, y1], index) => {
      const [x0, y0] = ring.at(index - 1);
      if (y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0)) inside = !inside;
    });
  }
  return inside;
}

/** Points along the lines, about `step` apart. */
function pointsAlong(lines, step) {
  return lines.flatMap((line) => line.flatMap(([x, y], index) => {
    const next = line[index + 1] ?? [x, y], length = Math.max(1, Math.round(apart([x, y], next) / step));
    return Array.from({ length }, (_, at) => [x + ((next[0] - x) * at) / length, y + ((next[1] - y) * at) / length]);
  }));
}
