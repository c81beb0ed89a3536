// Sliders, play buttons and dragging. A finger that scrolls the page must move none of them.

import { html } from "./dom.js";

const SLOP = 8; // pixels that a finger may wander before it has a direction

/** @param {string} label @param {(value: number) => void} moved */
export function slider(label, moved) {
  const input = html("input", { type: "range", min: 0, "aria-label": label });
  /** @type {{x: number, value: string, isDragging: boolean} | null} */
  let touch = null;
  input.addEventListener("pointerdown", (event) => {
    const isFinger = event.pointerType === "touch";
    touch = isFinger ? { x: event.clientX, value: input.value, isDragging: false } : null;
  });
  input.addEventListener("pointermove", (event) => {
    if (touch && Math.abs(event.clientX - touch.x) > SLOP) touch.isDragging = true;
  });
  input.addEventListener("pointerup", () => {
    if (touch && touch.value !== input.value) moved(input.valueAsNumber);
    touch = null;
  });
  // A browser moves the thumb to a finger as it lands, and cancels the pointer if it then scrolls.
  input.addEventListener("pointercancel", () => {
    if (touch && !touch.isDragging) input.value = touch.value;
    touch = null;
  });
  input.addEventListener("input", () => {
    if (!touch || touch.isDragging) moved(input.valueAsNumber);
  });
  return input;
}

/** @param {HTMLInputElement} input @param {number} value @param {number} most @param {string} spoken */
export function setSlider(input, value, most, spoken) {
  Object.assign(input, { max: String(most), value: String(value), disabled: most < 1 });
  input.setAttribute("aria-valuetext", spoken);
}

/**
 * A button that calls `advance` at intervals, until that returns false or it is pressed again.
 * @param {string} label @param {() => void} rewind @param {() => boolean} advance
 * @param {() => number} pause in milliseconds
 */
export function player(label, rewind, advance, pause) {
  let timer = 0;
  const button = html("button", { class: "play", click }, `▸ ${label}`);
  /** @param {boolean} isPlaying */
  function schedule(isPlaying) {
    clearTimeout(timer);
    timer = isPlaying ? window.setTimeout(tick, pause()) : 0;
    button.textContent = isPlaying ? "Pause" : `▸ ${label}`;
  }
  function tick() {
    schedule(button.isConnected && advance());
  }
  function click() {
    if (!timer) rewind();
    schedule(!timer);
  }
  return button;
}

/**
 * Report the pointer's x while it is held down. A finger counts once it taps or moves sideways.
 * @param {HTMLElement} host @param {(x: number) => void} moved
 */
export function draggable(host, moved) {
  /** @type {{x: number, y: number, isDragging: boolean} | null} */
  let held = null;
  /** @param {PointerEvent} event */
  const report = (event) => moved(event.clientX - host.getBoundingClientRect().left);
  host.classList.add("draggable");
  host.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    held = { x: event.clientX, y: event.clientY, isDragging: event.pointerType === "mouse" };
    host.setPointerCapture(event.pointerId);
    if (held.isDragging) report(event);
  });
  host.addEventListener("pointermove", (event) => {
    if (!held) return;
    const sideways = Math.abs(event.clientX - held.x);
    held.isDragging ||= sideways > SLOP && sideways > 2 * Math.abs(event.clientY - held.y);
    if (held.isDragging) report(event);
  });
  host.addEventListener("pointerup", (event) => {
    if (held && Math.abs(event.clientY - held.y) <= SLOP) report(event);
    held = null;
  });
  host.addEventListener("pointercancel", () => (held = null));
}

/**
 * Let a mouse drag a scrolling box, and a pinch or Ctrl with the wheel zoom it. One finger and the
 * plain wheel are left to the browser's own scrolling.
 * @param {HTMLElement} box @param {(factor: number, x: number, y: number) => void} zoomBy
 */
export function pannable(box, zoomBy) {
  let travelled = 0;
  let pinched = 0;
  box.addEventListener("pointerdown", () => (travelled = 0));
  box.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "mouse" || event.buttons !== 1 || event.target === box) return;
    travelled += Math.abs(event.movementX) + Math.abs(event.movementY);
    box.scrollBy(-event.movementX, -event.movementY);
  });
  /** A drag that ends on a node does not choose it. @param {MouseEvent} event */
  const swallow = (event) => event.detail && travelled > SLOP && event.stopPropagation();
  box.addEventListener("click", swallow, { capture: true });

  /** @param {WheelEvent} event */
  function wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const turn = Math.max(-30, Math.min(30, event.deltaY));
    zoomBy(Math.exp(-turn / 150), event.clientX, event.clientY);
  }
  /** @param {TouchEvent} event */
  function pinch(event) {
    if (event.touches.length !== 2) return;
    event.preventDefault();
    const [a, b] = event.touches;
    const apart = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (event.type === "touchmove" && pinched) {
      zoomBy(apart / pinched, (a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2);
    }
    pinched = apart;
  }
  box.addEventListener("wheel", wheel, { passive: false });
  box.addEventListener("touchstart", pinch, { passive: false });
  box.addEventListener("touchmove", pinch, { passive: false });
}
