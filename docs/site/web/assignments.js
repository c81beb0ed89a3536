// Gives each task an editor and its buttons, and keeps the student's work in the browser.

import { indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { indentUnit } from "@codemirror/language";
import { keymap } from "@codemirror/view";
import { EditorView, basicSetup } from "codemirror";

import { Grader } from "./grader.js";

/** @typedef {import("./grader.js").Outcome} Outcome */

const UNCHECKED = { report: "", marks: 0 };
const STOPPED = "Stopped. Does every loop end, in this box and in those above it?";
const NOT_KEPT = "This browser cannot keep your work. Download it before you leave the page.";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 */
function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
function button(text, onclick) {
  return Object.assign(element("button", "md-button", text), { onclick });
}

/** One task's editor, with the outcome of its last check. */
class Box {
  /** @param {HTMLElement} place */
  constructor(place) {
    this.place = place;
    this.name = place.dataset.name ?? "";
    this.outOf = Number(place.dataset.marks);
    this.stub = place.textContent;
    this.key = `gbt-assignments/${this.name}`;
    const kept = this.recall();
    /** @type {Outcome} */
    this.outcome = kept.outcome;

    this.checkButton = button(this.outOf ? "Check" : "Run", () => this.check());
    this.checkButton.classList.add("md-button--primary");
    this.stopButton = button("Stop", () => grader.stop(STOPPED));
    this.stopButton.disabled = true;
    const resetButton = button("Start again", () => this.reset());
    const buttons = element("p", "buttons");
    buttons.append(this.checkButton, this.stopButton, resetButton);
    this.report = element("pre", "report");
    this.report.role = "status";

    this.editor = new EditorView({
      doc: kept.code,
      extensions: [
        keymap.of([indentWithTab, { key: "Mod-Enter", run: () => Boolean(this.check()) }]),
        basicSetup,
        python(),
        indentUnit.of("    "),
        EditorView.contentAttributes.of({ "aria-label": `Your code for ${this.name}` }),
        EditorView.updateListener.of((update) => update.docChanged && this.forgetMarks()),
      ],
    });
    // The theme's shortcuts, such as N for the next page, must not see what is typed here.
    place.addEventListener("keydown", (event) => event.stopPropagation());
    place.replaceChildren(this.editor.dom, buttons, this.report);
    this.show();
  }

  get code() {
    return this.editor.state.doc.toString();
  }

  /** @returns {{code: string, outcome: Outcome}} */
  recall() {
    const fresh = { code: this.stub, outcome: UNCHECKED };
    try {
      return JSON.parse(localStorage.getItem(this.key) ?? "null") ?? fresh;
    } catch {
      return fresh; // The browser forbids storage, as `keep` will say.
    }
  }

  /** @param {Outcome} outcome */
  keep(outcome) {
    this.outcome = outcome;
    this.show();
    showTotal();
    try {
      localStorage.setItem(this.key, JSON.stringify({ code: this.code, outcome }));
    } catch {
      this.report.append(`\n\n${NOT_KEPT}`);
    }
  }

  show() {
    this.report.textContent = this.outcome.report;
    this.place.classList.toggle("passed", this.outOf > 0 && this.outcome.marks === this.outOf);
  }

  /** Marks belong to the code that earned them. Advice stays, to be read while mending. */
  forgetMarks() {
    const hasPassed = this.place.classList.contains("passed");
    this.keep(hasPassed ? UNCHECKED : { ...this.outcome, marks: 0 });
  }

  reset() {
    if (!confirm(`Discard your code for ${this.name}?`)) return;
    this.editor.dispatch({ changes: { from: 0, to: this.code.length, insert: this.stub } });
    this.keep(UNCHECKED);
  }

  async check() {
    if (this.checkButton.disabled) return;
    const checked = this.code;
    const upToHere = boxes.slice(0, boxes.indexOf(this) + 1).map((box) => [box.name, box.code]);
    showBusy(this);
    this.report.textContent = "Loading Python…";
    try {
      this.keep(await grader.attempt(upToHere, () => (this.report.textContent = "Running…")));
      if (this.code !== checked) this.forgetMarks();
    } catch (error) {
      this.keep({ report: /** @type {Error} */ (error).message, marks: 0 });
    }
    showBusy(null);
  }
}

/** @param {Box | null} running There is one Python, so one box runs at a time. */
function showBusy(running) {
  for (const box of boxes) {
    box.checkButton.disabled = running !== null;
    box.stopButton.disabled = running === null;
  }
}

function showTotal() {
  const marks = tasks.reduce((sum, box) => sum + box.outcome.marks, 0);
  const outOf = tasks.reduce((sum, box) => sum + box.outOf, 0);
  document.getElementById("total")?.replaceChildren(`${marks} of ${outOf} marks`);
}

/** Saves the tasks as one file, which `python -m gbt.course` can mark. */
function download() {
  const text = ["import numpy as np", ...tasks.map((box) => box.code.trimEnd())].join("\n\n\n");
  const link = document.createElement("a");
  link.href = `data:text/x-python;charset=utf-8,${encodeURIComponent(`${text}\n`)}`;
  link.download = "assignments.py";
  link.click();
}

const grader = new Grader();
const places = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".task"));
const boxes = [...places].map((place) => new Box(place));
const tasks = boxes.filter((box) => box.outOf > 0);
document.getElementById("download")?.addEventListener("click", download);
showTotal();
