// Questions to the kernel, one at a time, and what can be told of its health.

const PATIENCE = 1200; // milliseconds after which a kernel that has heard nothing is called busy
const SLOW = 600; // and after which one that has is said to be working

/**
 * JupyterLab tells whether its kernel is still there. Elsewhere, silence is all that is known.
 * @param {WidgetView} widget
 */
function isGone({ model, el }) {
  const kernel = model.widget_manager?.kernel;
  const hasEnded = ["dead", "restarting", "autorestarting"].includes(kernel?.status ?? "");
  return kernel === null || hasEnded || el.classList.contains("jupyter-widgets-disconnected");
}

/**
 * A question waits in a slot, and a later one takes its place. So a dragged slider asks only for
 * where it is now, however slow the kernel is.
 * @param {WidgetView} widget @param {(health: Health) => void} report
 * @param {(reply: Reply) => boolean} accepts looks at each reply before the one who asked does
 */
export function kernelOf(widget, report, accepts) {
  /** @typedef {{question: object, done: (reply: any) => void}} Asked */
  /** @type {Map<string, Asked>} */
  const waiting = new Map();
  /** @type {Asked & {id: string, since: number, isHeard: boolean} | null} */
  let sent = null;
  let isLost = false;

  function sendNext() {
    if (sent || isGone(widget)) return;
    // A search is the slowest, and is the likeliest to be out of date by the time it is sent.
    const slots = [...waiting.keys()];
    const slot = slots.find((name) => !name.startsWith("search")) ?? slots[0];
    const asked = waiting.get(slot);
    if (!asked) return;
    waiting.delete(slot);
    sent = { ...asked, id: String(Math.random()), since: performance.now(), isHeard: false };
    try {
      widget.model.send({ ...asked.question, id: sent.id });
    } catch {
      isLost = true; // The channel has been closed.
    }
  }

  /** @returns {Health} */
  function health() {
    if (isLost || isGone(widget)) return "gone";
    const waited = sent ? performance.now() - sent.since : 0;
    if (sent?.isHeard) return waited > SLOW ? "working" : "well";
    if (waited < PATIENCE) return "well";
    return widget.model.widget_manager?.kernel?.status === "busy" ? "busy" : "silent";
  }

  /** The first message says that it was heard, and the second is the answer. @param {{id: string}} message @param {DataView[]} buffers */
  function receive({ id }, buffers) {
    if (id !== sent?.id) return; // It is for another view of this widget.
    if (!buffers?.length) {
      Object.assign(sent, { isHeard: true, since: performance.now() });
      return;
    }
    const [reply, { done }] = [JSON.parse(new TextDecoder().decode(buffers[0])), sent];
    sent = null;
    report(health());
    if (accepts(reply)) done(reply);
    sendNext();
  }

  const timer = setInterval(() => {
    sendNext();
    report(health());
  }, 200);
  widget.model.on("msg:custom", receive);
  return {
    /** @param {string} slot @param {object} question @param {(reply: any) => void} done */
    ask(slot, question, done) {
      if (sent && JSON.stringify(sent.question) === JSON.stringify(question)) {
        sent.done = done;
        waiting.delete(slot);
        return;
      }
      waiting.set(slot, { question, done });
      sendNext();
    },
    /** @param {object} farewell a last question, whose answer nobody waits for */
    close(farewell) {
      [sent, isLost] = [null, false];
      waiting.clear();
      this.ask("farewell", farewell, () => {});
      clearInterval(timer);
      widget.model.off("msg:custom", receive);
    },
  };
}
