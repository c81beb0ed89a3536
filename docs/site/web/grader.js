// The page's side of the worker that runs Python.

/** @typedef {{report: string, marks: number}} Outcome */

export class Grader {
  /** @type {Worker | null} */
  #worker = null;
  /** @type {(reason: Error) => void} */
  #reject = () => {};

  /**
   * Runs the boxes in order and grades the last. It rejects if Python is stopped or fails.
   * @param {string[][]} boxes the name and the code of each
   * @param {() => void} onRunning is called once Python has loaded
   * @returns {Promise<Outcome>}
   */
  attempt(boxes, onRunning) {
    this.#worker ??= new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    const worker = this.#worker;
    return new Promise((resolve, reject) => {
      this.#reject = reject;
      worker.onerror = () => this.stop("Python could not be loaded. Check again to retry.");
      worker.onmessage = ({ data }) => {
        if (data.isRunning) onRunning();
        else if (data.outcome) resolve(data.outcome);
        else this.stop(`Python failed, and the next check starts it afresh.\n${data.failure}`);
      };
      worker.postMessage(boxes);
    });
  }

  /**
   * Ends the worker. An interrupt would need headers that a plain file server does not send.
   * @param {string} reason
   */
  stop(reason) {
    this.#worker?.terminate();
    this.#worker = null;
    this.#reject(new Error(reason));
  }
}
