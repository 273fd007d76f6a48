// A small chart for each changed series. A point is [place, period, old, new].
const WIDTH = 300, HEIGHT = 130, LEFT = 44, RIGHT = 292, TOP = 8, BOTTOM = 112;
const SHORT = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 4});
const FULL = new Intl.NumberFormat("en", {maximumSignificantDigits: 12});

function ticks(low, high) {
  const rough = (high - low || Math.abs(high) || 1) / 3, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  const first = Math.floor(low / step), count = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({length: count + 1}, (_, index) => (first + index) * step);
}

function reading([, period, old, now]) {
  if (old === now) return `${period}: ${FULL.format(now)}, as before`;
  if (old === null) return `${period}: ${FULL.format(now)}, new`;
  if (now === null) return `${period}: ${FULL.format(old)}, now gone`;
  const change = old ? ` (${percent((now - old) / Math.abs(old))})` : "";
  return `${period}: ${FULL.format(old)} → ${FULL.format(now)}${change}`;
}

// The largest revision, or else the last point that only one version has.
function tellingPoint(points) {
  const gaps = points.map(([, , old, now]) => old === null || now === null ? 0 : Math.abs(now - old));
  const largest = gaps.indexOf(Math.max(...gaps));
  const oneSided = points.findLastIndex(([, , old, now]) => old === null || now === null);
  const isSlight = gaps[largest] <= Math.abs(points[largest][2]) / 100;
  return isSlight && oneSided >= 0 ? oneSided : largest;
}

function drawLine(group, points, side, x, y) {
  let path = "", pen = "M";
  for (const point of points) {
    if (point[side] === null) {
      pen = "M";
      continue;
    }
    path += `${pen}${x(point)},${y(point[side])}h0`;  // With its round cap, h0 shows a point that stands alone.
    pen = "L";
    const isChanged = point[2] !== point[3];
    if (isChanged && points.length <= 70) add(group, "circle", {cx: x(point), cy: y(point[side]), r: 2.2});
  }
  add(group, "path", {d: path});
}

function drawChart(cards, series, isWhole) {
  const points = series.points.filter(([place]) => isWhole || place >= series.start);
  const column = series.mean ? `mean of ${series.column}` : series.column;
  const title = [series.entity, column].filter(Boolean).join(" · ");
  const figure = add(cards, "figure", {class: series.flagged ? "flagged" : ""});
  const caption = add(figure, "figcaption", {title});
  add(caption, "b", {}, series.entity || column);
  if (series.entity) caption.append(` ${column}`);
  const label = `${title}. The arrow keys step through its periods.`;
  const svg = add(figure, "svg", {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, tabindex: 0, role: "img", "aria-label": label});

  const values = points.flatMap(point => point.slice(2)).filter(value => value !== null);
  const levels = ticks(Math.min(...values), Math.max(...values));
  const first = points[0], last = points.at(-1);
  const x = ([place]) => LEFT + (RIGHT - LEFT) * (place - first[0]) / (last[0] - first[0]);
  const y = value => BOTTOM - (BOTTOM - TOP) * (value - levels[0]) / (levels.at(-1) - levels[0]);
  for (const level of levels) {
    add(svg, "line", {x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level)});
    add(svg, "text", {x: LEFT - 5, y: y(level) + 3, "text-anchor": "end"}, SHORT.format(level));
  }
  add(svg, "text", {x: LEFT, y: HEIGHT - 4}, first[1]);
  add(svg, "text", {x: RIGHT, y: HEIGHT - 4, "text-anchor": "end"}, last[1]);
  const cursor = add(svg, "line", {class: "cursor", y1: TOP, y2: BOTTOM});
  drawLine(add(svg, "g", {class: "old"}), points, 2, x, y);
  drawLine(add(svg, "g", {class: "new"}), points, 3, x, y);

  const output = add(figure, "output");
  let at = 0;
  function pointAt(index) {
    at = Math.min(Math.max(index, 0), points.length - 1);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(points[at]));
    output.textContent = reading(points[at]);
  }
  pointAt(tellingPoint(points));
  svg.onkeydown = event => {
    const target = {ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: points.length}[event.key];
    if (target === undefined) return;
    event.preventDefault();
    pointAt(target);
  };
  svg.onpointermove = event => {
    const box = svg.getBoundingClientRect(), across = (event.clientX - box.left) * WIDTH / box.width;
    const distances = points.map(point => Math.abs(x(point) - across));
    pointAt(distances.indexOf(Math.min(...distances)));
  };
}

for (const part of document.querySelectorAll(".charts")) {
  const all = dataOf(part), cards = part.querySelector(".cards");
  const column = control(part, "column"), whole = control(part, "whole");
  offer(column, [...new Set(all.map(series => series.column))].map(name => [name, name]));
  cards.classList.toggle("few", all.length <= 2);
  function find() {
    const matches = searchOf(part);
    const ofColumn = all.filter(series => !column.value || series.column === column.value);
    return ofColumn.filter(series => matches(`${series.entity} ${series.column}`.toLowerCase()));
  }
  paged(part, cards, 12, "series", find, series => drawChart(cards, series, whole.checked));
}
