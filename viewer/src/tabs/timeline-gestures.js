/** @import { TimeWindow } from "./time-window.js" */

const DRAG_PIXELS = 4;
const SNAP_PIXELS = 12;

/**
 * Dragging or a sideways scroll pans. Ctrl with the wheel, which is also how a pinch arrives, zooms at the pointer.
 * @param {HTMLElement} surface @param {HTMLElement} axis @param {TimeWindow} view @param {() => void} redraw
 * @param {() => number[]} landmarks Pixels of bars that are drawn wider than they are. Zooming on one must not lose it
 */
export function listenForGestures(surface, axis, view, redraw, landmarks) {
  const onWheel = (/** @type {WheelEvent} */ event) => {
    if (event.ctrlKey || event.metaKey) {
      const pointer = event.clientX - axis.getBoundingClientRect().left;
      view.zoom(
        Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 100),
        landmarks().find((pixel) => Math.abs(pixel - pointer) <= SNAP_PIXELS) ?? pointer,
      );
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      view.pan(event.deltaX || event.deltaY);
    } else {
      return;
    }
    event.preventDefault();
    redraw();
  };
  surface.addEventListener("wheel", onWheel, { passive: false });

  let lastX = 0;
  surface.addEventListener("pointerdown", (event) => (lastX = event.clientX));
  surface.addEventListener("pointermove", (event) => {
    const dragging = surface.hasPointerCapture(event.pointerId);
    if (event.buttons !== 1 || (!dragging && Math.abs(event.clientX - lastX) < DRAG_PIXELS)) return;
    surface.setPointerCapture(event.pointerId);
    view.pan(lastX - event.clientX);
    lastX = event.clientX;
    redraw();
  });
}
