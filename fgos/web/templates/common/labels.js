// Where cracks' numbers go, so that each is beside its crack and none covers another.

const MOST_LABELS = 100;
const LABEL_HEIGHT = 20;
const SPOTS_TRIED = 8;

/** A few points of the crack that are in sight, on the screen, its own anchor first. */
function spotsInSight(crack, toScreen, [width, height]) {
  const [left, top] = toScreen([crack.left_px, crack.top_px]);
  const [right, bottom] = toScreen([crack.right_px, crack.bottom_px]);
  if (right < 0 || bottom < 0 || left > width || top > height) return [];
  const inSight = ([x, y]) => x >= 0 && y >= 0 && x <= width && y <= height;
  const along = crack.centrelines.flat().map(toScreen).filter(inSight);
  const spread = Array.from({ length: Math.min(SPOTS_TRIED, along.length) }, (_, index) =>
    along[Math.floor(((0.5 + index * 0.382) % 1) * along.length)]);
  return [toScreen([crack.x_px, crack.y_px]), ...spread].filter(inSight);
}

/**
 * [{crack, half, x, y}]: half the width and the centre of each label, on the screen, clear of those `taken`.
 * Earlier cracks come first, and one with no room is left out.
 */
function placeLabels(cracks, toScreen, size, taken = []) {
  const placed = [...taken];
  for (const crack of cracks) {
    if (placed.length === taken.length + MOST_LABELS) break;
    const half = 8 + 4 * crack.label.length;
    // Off to the side of the line, by its slope.
    const sides = [[-1, -1], [1, 1], [1, -1], [-1, 1]];
    if (crack.orientation_deg > 90) sides.reverse();
    const spot = spotsInSight(crack, toScreen, size)
      .flatMap(([x, y]) => sides.map(([right, down]) =>
        [x + right * (half + 2), y + down * (LABEL_HEIGHT / 2 + 2)]))
      .find(([x, y]) =>
        x > half && x < size[0] - half && y > LABEL_HEIGHT / 2 && y < size[1] - LABEL_HEIGHT / 2 &&
        placed.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > LABEL_HEIGHT));
    if (spot) placed.push({ crack, half, x: spot[0], y: spot[1] });
  }
  return placed.slice(taken.length);
}
