// The bar between the editor and the results, which is moved by dragging or by the arrow keys.

const [LEAST, MOST, USUAL, STEP] = [20, 75, 42, 3];

/**
 * @param {HTMLElement} bar
 * @param {HTMLElement} panes
 */
export function makeMovable(bar, panes) {
  let percent = USUAL;
  /** @param {number} wanted */
  const move = (wanted) => {
    percent = Math.min(MOST, Math.max(LEAST, wanted));
    panes.style.setProperty('--split', `${percent}%`);
    bar.ariaValueNow = String(Math.round(percent));
  };
  const remember = () => {
    try {
      localStorage.setItem('split', String(percent));
    } catch {
      // A full storage must only make the page forget this.
    }
  };
  move(Number(localStorage.getItem('split')) || USUAL);

  bar.addEventListener('pointerdown', (event) => {
    event.preventDefault();
    bar.setPointerCapture(event.pointerId);
  });
  bar.addEventListener('pointermove', (event) => {
    const { left, width } = panes.getBoundingClientRect();
    if (bar.hasPointerCapture(event.pointerId)) move((100 * (event.clientX - left)) / width);
  });
  bar.addEventListener('pointerup', remember);
  bar.addEventListener('keydown', (event) => {
    const step = { ArrowLeft: -STEP, ArrowRight: STEP }[event.key];
    if (!step) return;
    move(percent + step);
    remember();
  });
}
