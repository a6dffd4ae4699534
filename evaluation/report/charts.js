"use strict";
// Draws the charts of charts.py as SVG. Text enters the page only as text nodes.

const DAY = 86400000;
const PAINT_ORDER = ["period", "band", "area", "bars", "level", "threads", "dashes", "steps", "line", "dots"];

function add(parent, tag, attributes = {}, text = "") {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function numberText(value, places = 0) {
  const size = Math.abs(value);
  const short = Number(value.toPrecision(9));
  const plain = size === 0 || places > 0 || (size >= 1e-4 && size < 1e7);
  const digits = { minimumFractionDigits: size ? places : 0, maximumFractionDigits: 12 };
  return (plain ? short.toLocaleString("en", digits) : short.toExponential()).replace(/^-/, "−");
}

const dateText = (days) => new Date(Math.round(days * 1440) * 60000).toISOString().slice(0, 16).replace("T", " ");

function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step + 0);
}

function linearTicks(low, high, most, smallestStep = 0) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(smallestStep, [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8) * power);
  const places = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const isTiny = Math.max(-low, high) < 1e-4;
  return multiples(low, high, step).map((value) => [value, numberText(value, isTiny ? 0 : Math.min(places, 12))]);
}

function logTicks(low, high, most) {
  const [first, last] = [Math.log10(low), Math.log10(high)];
  if (last - first < 0.8) return linearTicks(low, high, most);
  const values = (last - first) * 3 <= most + 2
    ? multiples(first - 1, last, 1).flatMap((power) => [1, 2, 5].map((factor) => factor * 10 ** power))
    : multiples(first, last, Math.ceil((last - first) / most)).map((power) => 10 ** power);
  return values.filter((value) => value >= low && value <= high).map((value) => [value, numberText(value)]);
}

function dateTicks(low, high, most) {
  const rough = (high - low) / most;
  if (rough <= 14) {
    const step = [1 / 1440, 1 / 288, 1 / 96, 1 / 24, 1 / 8, 1 / 4, 1 / 2, 1, 2, 7, 14].find((days) => days >= rough);
    return multiples(low, high, step).map((days) => [days, step < 1 ? dateText(days).slice(5) : dateText(days).slice(0, 10)]);
  }
  const step = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((months) => months * 31 >= rough) ?? 1200;
  return multiples(low / 30.44 - 1, high / 30.44 + 1, step)
    .map((month) => Date.UTC(1970, month) / DAY)
    .filter((days) => days >= low && days <= high)
    .map((days) => [days, dateText(days).slice(0, step < 12 ? 7 : 4)]);
}

/** An axis's ticks, and the place of a value along it, from 0 to 1. */
function makeScale(axis, values, mostTicks, padding) {
  const log = axis.scale === "log";
  const [forward, back] = log ? [Math.log10, (power) => 10 ** power] : [Number, Number];
  const numbers = (axis.limits ?? values.filter((value) => value !== null)).map(forward);
  let low = numbers.reduce((a, b) => Math.min(a, b), numbers[0] ?? 0);
  let high = numbers.reduce((a, b) => Math.max(a, b), low);
  const lonely = axis.scale === "linear" ? Math.abs(low) * 0.05 || 1 : 1;
  const margin = axis.limits ? 0 : high > low ? (high - low) * padding : lonely;
  if (low !== 0 || log || high === low) low -= margin;
  high += margin;
  const ticks = { log: logTicks, date: dateTicks }[axis.scale] ?? linearTicks;
  return {
    place: (value) => (forward(value) - low) / (high - low),
    ticks: ticks(back(low), back(high), mostTicks, axis.scale === "count" ? 1 : 0),
    text: axis.scale === "date" ? (days) => dateText(days).replace(" 00:00", "") : numberText,
  };
}

const rowsOf = (layer) => (Array.isArray(layer.y[0]) ? layer.y : [layer.y]);

/** A layer as SVG path data. */
function outline(layer, px, py, width, height) {
  const point = (x, y) => `${px(x).toFixed(1)} ${py(y).toFixed(1)}`;
  const drawable = (ys) => layer.x.map((_, i) => i).filter((i) => layer.x[i] !== null && ys[i] !== null);
  const { kind, x, y, high } = layer;
  if (kind === "level") return `M0 ${py(y[0])}H${width}`;
  if (kind === "period") return `M${px(x[0])} 0H${px(x[1])}V${height}H${px(x[0])}Z`;
  if (kind === "dots") return drawable(y).map((i) => `M${point(x[i], y[i])}h0`).join("");
  if (kind === "bars") {
    const half = Math.max(0.5, (x.length > 1 ? px(x[1]) - px(x[0]) : 20) / 2 - 0.7);
    return drawable(y).map((i) => `M${px(x[i]) - half} ${py(0)}V${py(y[i])}h${2 * half}V${py(0)}Z`).join("");
  }
  if (kind === "band" || kind === "area") {
    const corners = drawable(y).map((i) => point(x[i], y[i]));
    if (kind === "band") corners.push(...drawable(high).reverse().map((i) => point(x[i], high[i])));
    return corners.length ? `M${corners.join("L")}Z` : "";
  }
  return rowsOf(layer).map((ys) => drawable(ys).map((i, n, kept) => {
    if (kept[n - 1] !== i - 1) return `M${point(x[i], ys[i])}${kept[n + 1] === i + 1 ? "" : "h1"}`;
    return `${kind === "steps" ? `H${px(x[i]).toFixed(1)}` : ""}L${point(x[i], ys[i])}`;
  }).join("")).join("");
}

function drawLegend(legend, layers) {
  for (const layer of layers.filter((layer) => layer.label)) {
    const item = add(legend, "span");
    add(item, "i", { class: layer.kind, style: `color: var(--${layer.colour})` });
    item.append(layer.label);
  }
}

/** Shows the values of the point nearest to the pointer. */
function addReadout(plot, svg, layers, describe, toPixel) {
  const readout = add(plot, "div", { class: "readout", hidden: "" });
  svg.onpointerleave = () => (readout.hidden = true);
  svg.onpointermove = (event) => {
    const box = plot.getBoundingClientRect();
    let nearest = { distance: 30 };
    for (const layer of layers.filter(({ kind }) => !["band", "area", "period", "level"].includes(kind))) {
      for (const ys of rowsOf(layer)) {
        layer.x.forEach((x, i) => {
          if (x === null || ys[i] === null) return;
          const [left, top] = toPixel(x, ys[i]);
          const distance = Math.hypot(box.left + left - event.clientX, box.top + top - event.clientY);
          if (distance <= nearest.distance) nearest = { distance, left, top, layer, x, y: ys[i] };
        });
      }
    }
    readout.hidden = !nearest.layer;
    if (readout.hidden) return;
    readout.textContent = [nearest.layer.label, describe(nearest.x, nearest.y)].filter(Boolean).join(" · ");
    readout.style.top = `${nearest.top}px`;
    readout.style.left = `${Math.min(Math.max(0, nearest.left - readout.offsetWidth / 2), box.width - readout.offsetWidth)}px`;
  };
}

/** Draws a figure afresh, with the layers of the selected model. */
function drawChart(figure, model) {
  const chart = (figure.chart ??= JSON.parse(figure.querySelector("script").textContent));
  const [legend, plot] = [figure.querySelector(".legend"), figure.querySelector(".plot")];
  legend.replaceChildren();
  plot.replaceChildren();
  const own = new Map(chart.byModel).get(model);
  if (chart.byModel.length && !own) {
    add(plot, "p", { class: "absent" }, `${model} ${chart.absent}. Select another model above.`);
    return;
  }
  const layers = [...chart.layers, ...(own ?? [])];
  drawLegend(legend, layers);

  const top = 8;
  const height = plot.clientHeight - top - (chart.x.label ? 36 : 20);
  const heights = layers.flatMap(({ kind, y, high }) => [y, high, kind === "bars" ? 0 : []].flat(2));
  const y = makeScale(chart.y, heights, 5, 0.05);
  const left = 28 + 6.3 * Math.max(2, ...y.ticks.map(([, text]) => text.length));
  const width = Math.max(40, plot.clientWidth - left - 8);
  const isDate = chart.x.scale === "date";
  const x = makeScale(chart.x, layers.flatMap((layer) => layer.x), Math.max(2, width / (isDate ? 85 : 62)), isDate ? 0.004 : 0.03);
  const px = (value) => x.place(value) * width;
  const py = (value) => (1 - y.place(value)) * height;

  const svg = add(plot, "svg", { width: plot.clientWidth, height: plot.clientHeight, role: "img", "aria-label": chart.title });
  const area = add(svg, "g", { transform: `translate(${left} ${top})` });
  for (const [value, text] of y.ticks) {
    add(area, "path", { class: "gridline", d: `M0 ${py(value)}H${width}` });
    add(area, "text", { x: -6, y: py(value) + 4, "text-anchor": "end" }, text);
  }
  for (const [value, text] of x.ticks) {
    add(area, "path", { class: "frame", d: `M${px(value)} ${height}v4` });
    add(area, "text", { x: px(value), y: height + 16, "text-anchor": "middle" }, text);
  }
  add(area, "path", { class: "frame", d: `M0 ${height}H${width}` });
  add(area, "text", { x: width / 2, y: height + 33, "text-anchor": "middle" }, chart.x.label);
  add(svg, "text", { transform: `translate(10 ${top + height / 2}) rotate(-90)`, "text-anchor": "middle" }, chart.y.label);

  // A nested SVG clips what lies beyond fixed limits. It is a little larger, so that dots on the edge stay whole.
  const box = { x: -3, y: -3, width: width + 6, height: height + 6 };
  const clipped = add(area, "svg", { ...box, viewBox: Object.values(box).join(" ") });
  for (const layer of [...layers].sort((a, b) => PAINT_ORDER.indexOf(a.kind) - PAINT_ORDER.indexOf(b.kind))) {
    const d = outline(layer, px, py, width, height);
    add(clipped, "path", { class: `layer ${layer.kind}`, style: `color: var(--${layer.colour})`, d });
  }
  addReadout(plot, svg, layers, (a, b) => `${x.text(a)}: ${y.text(b)}`, (a, b) => [left + px(a), top + py(b)]);
}
