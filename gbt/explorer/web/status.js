// What the kernel is doing. The page is long, so the same line stands in several places.

import { html } from "./dom.js";

/** @type {Record<Health, string>} */
const HEALTH_WORDS = {
  well: "",
  working: "Working… (interrupting the kernel stops it)",
  busy: "The kernel is busy with a cell. This page will go on when that is done.",
  silent: "The kernel does not answer: it is busy, or has stopped. If it has, run the cell again.",
  gone: "The kernel has stopped or restarted. Run the cells again to go on.",
};

/** @param {() => void} stop ends a refit */
export function statusBoard(stop) {
  /** @type {{health: Health, error: string, news: string, progress: Progress | null}} */
  const now = { health: "well", error: "", news: "", progress: null };
  /** @type {(() => void)[]} */
  let lines = [];

  /** @param {Partial<typeof now>} changes */
  function say(changes) {
    Object.assign(now, changes);
    for (const draw of lines) draw();
  }

  function line() {
    const [text, bar] = [html("span", { role: "status" }), html("progress", { max: 1 })];
    const button = html("button", { click: stop }, "Stop");
    const root = html("div", { class: "status" }, bar, text, button);
    function draw() {
      const { health, error, news, progress } = now;
      const trouble = health === "working" ? "" : HEALTH_WORDS[health];
      const words = trouble || error || progress?.text || HEALTH_WORDS[health] || news;
      if (text.textContent !== words) text.textContent = words;
      root.classList.toggle("trouble", Boolean(trouble || error));
      root.classList.toggle("quiet", !words);
      bar.hidden = button.hidden = !progress || health === "gone";
      bar.value = progress?.share ?? 0;
    }
    lines.push(draw);
    draw();
    return root;
  }
  return { now, say, line, forgetLines: () => void (lines = []) };
}

/** @typedef {ReturnType<typeof statusBoard>} StatusBoard */
