// The graph of formulas, with the chosen item's value in each box. The server has laid it out.

import { pressable, svg } from './dom.js';
import { brief } from './numbers.js';

const MARGIN = 12;
const ROOM_FOR_COUNTS = 24;
const CHARACTER_WIDTH = 7.4;

function fitted(text, width) {
  const most = Math.floor(width / CHARACTER_WIDTH) - 1;
  return [...text].length > most ? `${[...text].slice(0, most - 1).join('')}…` : text;
}

/** It is level at each of the points. */
function curve(points) {
  const bend = ([x, y], index) => {
    const [lastX, lastY] = points[index];
    return `C${(lastX + x) / 2},${lastY} ${(lastX + x) / 2},${y} ${x},${y}`;
  };
  return `M${points[0]}${points.slice(1).map(bend).join('')}`;
}

export function drawGraph({ nodes, edges }, steps, selected, select) {
  const stepOf = new Map(steps.map((step) => [step.name, step]));
  const box = ({ name, hidden, bounds: [x, y, width, height] }) => {
    const step = stepOf.get(name) ?? { value: 'not needed', formula: null };
    const tones = { input: step.formula === null, output: step.is_output, overlaid: step.is_overlaid, selected: name === selected };
    const classes = Object.keys(tones).filter((tone) => tones[tone]).join(' ');
    return svg('g', { class: `node ${classes}`, 'data-key': name, ...pressable(() => select(name)) },
      svg('title', {}, `${name} = ${step.formula ?? step.value}`),
      svg('rect', { x, y, width, height, rx: step.formula === null ? height / 2 : 7 }),
      svg('text', { x: x + width / 2, y: y + 18 }, fitted(name, width)),
      svg('text', { x: x + width / 2, y: y + 35, class: 'value' }, fitted(brief(step.value, 4), width)),
      hidden > 0 && svg('text', { x: x - 4, y: y + 10, class: 'hidden' }, `+${hidden}`));
  };
  const arrow = ({ from, to, via }) => {
    const side = ({ bounds: [x, y, width, height] }, across) => [x + across * width, y + height / 2];
    const path = curve([side(nodes[from], 1), ...via, side(nodes[to], 0)]);
    const isLit = [from, to].some((end) => nodes[end].name === selected);
    return svg('path', { d: path, class: isLit ? 'edge lit' : 'edge', 'marker-end': 'url(#head)' });
  };

  const corners = nodes.flatMap(({ bounds: [x, y, width, height] }) => [[x - ROOM_FOR_COUNTS, y], [x + width, y + height]]);
  const along = (axis) => [...corners, ...edges.flatMap(({ via }) => via)].map((point) => point[axis]);
  const least = (axis) => Math.min(...along(axis)) - MARGIN;
  const most = (axis) => Math.max(...along(axis)) + MARGIN;
  const [width, height] = [0, 1].map((axis) => most(axis) - least(axis));
  const head = svg('marker', { id: 'head', viewBox: '0 0 8 8', refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: 'userSpaceOnUse', orient: 'auto' },
    svg('path', { d: 'M0 0.5L8 4L0 7.5z' }));
  const drawing = svg('svg', { class: 'graph', viewBox: `${least(0)} ${least(1)} ${width} ${height}` },
    head, edges.map(arrow), nodes.map(box));
  // It shrinks to fit only as far as it can be read, and scrolls from there.
  Object.assign(drawing.style, { maxWidth: `${width}px`, minWidth: `${0.75 * width}px` });
  return drawing;
}
