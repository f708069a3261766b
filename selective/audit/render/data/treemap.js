// Lays items, largest first, in rows along the shorter side, closing a row once a further
// item would make its boxes less square.
function squarify(items, { x, y, width, height }) {
  const rest = items.filter((item) => item.size > 0).sort((a, b) => b.size - a.size);
  const scale = (width * height) / rest.reduce((sum, item) => sum + item.size, 0);
  const boxes = [];
  for (let start = 0; start < rest.length && width > 0 && height > 0; ) {
    const side = Math.min(width, height);
    let end = start, area = 0, best = Infinity;
    for (; end < rest.length; end++) {
      const grown = area + rest[end].size * scale;
      const square = (grown / side) ** 2;
      const worst = Math.max((rest[start].size * scale) / square, square / (rest[end].size * scale));
      if (worst > best) break;
      [area, best] = [grown, worst];
    }
    const depth = area / side, isColumn = width >= height;
    let along = 0;
    for (const item of rest.slice(start, end)) {
      const length = (item.size * scale) / depth;
      boxes.push(isColumn
        ? { item, x, y: y + along, width: depth, height: length }
        : { item, x: x + along, y, width: length, height: depth });
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    start = end;
  }
  return boxes;
}

