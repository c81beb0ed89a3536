// The page in a notebook. It builds the saved page's panels, and gets their numbers from the kernel.

import { benchPanel, lookPanel, outcomePanel } from "./bench.js";
import { html } from "./dom.js";
import { followTheme, shareKeys } from "./host.js";
import { kernelOf } from "./kernel.js";
import { roundOf } from "./model.js";
import { overrulerOf } from "./overrule.js";
import { build } from "./page.js";
import { statusBoard } from "./status.js";

const POLL = 200; // milliseconds between two looks at a refit
const REGROW = 2500; // milliseconds in which a branch is seen to grow again

/** Put what the kernel sent into a model, whose other rounds stay outlines. @param {Model} model @param {(Round & {before: number[] | null})[]} rounds */
function addRounds(model, rounds) {
  for (const { before, ...round } of rounds) {
    Object.assign(model.rounds[round.index], round);
    if (before) model.rounds[round.index - 1].fit = before;
  }
}

/** @param {Model} model @param {number} dot @param {RowStory} story */
function addRow(model, dot, { values, predictions, weights, kinds }) {
  for (const [feature, [text]] of Object.entries(values)) {
    if (model.rows) (model.rows.values[Number(feature)] ??= [])[dot] = text;
  }
  model.rounds.forEach((round, k) => {
    if (round.tree) return;
    round.predictions[dot] = predictions[k];
    if (weights.length)
      (round.boost ??= { weights: [], wrong: null, steps: [] }).weights[dot] = weights[k];
    const kind = kinds[k] ?? null;
    if (kind !== null) ((round.sample ??= { counts: [] }).kinds ??= [])[dot] = kind;
  });
}

/** Fetches the rounds and the row that a state needs. @param {LivePage} page @param {Actions["ask"]} ask */
function fetcherOf(page, ask) {
  /** @type {Set<number>} */
  const followed = new Set();
  /** Returns whether anything was lacking. If so, `done` is called once it has come. @param {State} state @param {() => void} done */
  return (state, done) => {
    const rounds = page.models.map((model) => {
      const needed = new Set([model.rounds[0], roundOf(page, model, state)]);
      return [...needed].filter(({ tree }) => !tree).map(({ index }) => index);
    });
    const dot = state.row === null || followed.has(state.row) ? null : state.row;
    if (dot === null && !rounds.flat().length) return false;
    ask("move", { ask: "move", rounds, dot }, (reply) => {
      page.models.forEach((model, k) => {
        addRounds(model, reply.rounds[k]);
        if (dot !== null) addRow(model, dot, reply.rows[k]);
      });
      if (dot !== null) followed.add(dot);
      done();
    });
    return true;
  };
}

/** A change that lacks numbers is made when they arrive, unless another was made meanwhile. @param {State} state @param {ReturnType<typeof fetcherOf>} fetch @returns {Live["waitsFor"]} */
function gateOf(state, fetch) {
  /** @type {Partial<State>} */
  let wanted = {};
  /** @type {Partial<State> | null} */
  let arriving = null;
  return (changes, change) => {
    if (changes === arriving || !("place" in changes || "row" in changes)) return false;
    const asked = (wanted = { ...wanted, ...changes });
    const waits = fetch({ ...state, ...asked }, () => {
      if (!Object.keys(wanted).length) return;
      if (wanted === asked) wanted = {};
      change((arriving = asked));
    });
    if (!waits) wanted = {};
    return waits;
  };
}

/** The widget's view. Returns what ends it. @param {WidgetView} widget @param {string} style */
export function renderLive(widget, style) {
  const host = html("div", { "data-gbt-live": "" });
  const shadow = host.attachShadow({ mode: "open" });
  const hidesSaved = html("style");
  /** @type {State} */
  const state = { place: 0, splits: Infinity, node: 0, row: null };
  /** @type {LivePage | null} */
  let page = null;
  /** The kernel's number for the page that is being shown or opened. */
  let current = -1;
  /** @type {Pick<Live, "slots"> & {change: Change, reset: () => void} | null} */
  let shown = null;
  /** What to do once the next page is built. @type {(() => void) | null} */
  let next = null;
  let [growing, polling] = [0, 0];

  const board = statusBoard(() => act({ ask: "stop" }, () => settle("Stopped. Nothing changed.")));
  const kernel = kernelOf(widget, (health) => board.say({ health }), accepts);
  let main = html("div", { class: "page opening" }, board.line());
  let leaveTheme = followTheme(main);
  board.say({ news: "Asking the kernel…" });

  /** @type {Actions["ask"]} */
  const ask = (slot, question, done) => kernel.ask(slot, { ...question, page: current }, done);

  /** An error is about one action, so it goes when the reader does something else. */
  function forgetError() {
    if (board.now.error) board.say({ error: "" });
  }

  /** @param {Reply} reply */
  function accepts({ error, page: newest, stale, controls }) {
    if (error !== undefined) {
      if (board.now.progress) ask("status", { ask: "status" }, watch); // The refit may go on.
      settle("");
      main.inert = false;
      board.say({ error: `That did not work: ${error}` });
      return false;
    }
    if (newest !== current && !controls) kernel.ask("open", { ask: "open" }, open);
    return !stale;
  }

  /** No refit is under way, so the controls show the model as it stands. @param {string} news */
  function settle(news) {
    clearTimeout(polling);
    shown?.reset();
    next = null;
    board.say({ progress: null, news });
  }

  /** @param {object} question @param {(reply: any) => void} [done] */
  function act(question, done = () => {}) {
    board.say({ error: "", news: "" });
    ask("action", question, done);
  }

  /** @param {{progress: Progress | null}} reply */
  function watch({ progress }) {
    clearTimeout(polling);
    if (!progress) return board.say({ progress });
    board.say({ progress });
    polling = window.setTimeout(() => ask("status", { ask: "status" }, watch), POLL);
  }

  /** @param {Spot} spot @param {number} splits */
  function goTo({ round, node }, splits = Infinity) {
    shown?.change({ place: round, node: node ?? 0, splits });
    shown?.slots.tree.scrollIntoView({ behavior: "smooth" });
  }

  /** Show the tree as it was before the overruled split, and let it grow from there. */
  function regrow() {
    const spot = page?.outcome?.overruled;
    if (!page || !spot) return;
    const { left } = roundOf(page, page.models[1], state).tree;
    const [first, last] = [(left[spot.node ?? 0] - 1) / 2, (left.length - 1) / 2];
    const pause = Math.max(60, Math.min(400, REGROW / (last - first)));
    const stride = Math.ceil(((last - first) * pause) / REGROW);
    goTo(spot, first);
    growing = window.setInterval(() => {
      const splits = state.splits + stride < last ? state.splits + stride : Infinity;
      shown?.change({ splits });
      if (splits === Infinity) clearInterval(growing);
    }, pause);
  }

  /** @type {Actions} */
  const actions = {
    ask,
    change(name, value) {
      next = null;
      act({ ask: "change", name, value }, watch);
    },
    overrule(candidate) {
      next = regrow;
      act({ ask: "overrule", ...candidate }, watch);
    },
    undo: () => act({ ask: "undo" }, () => settle("")),
    look: (output, features) => act({ ask: "look", output, features }),
    follow(label) {
      act({ ask: "follow", label }, ({ dot, page: newest }) => {
        const follow = () => shown?.change({ row: dot });
        if (newest === current) return follow();
        [state.row, next] = [null, follow]; // The dots have other numbers on the next page.
      });
    },
    goTo(spot) {
      if (!page?.outputs.length || spot.output === page.output) return goTo(spot);
      next = () => goTo(spot);
      const features = page.models[0].fit.axes.map(({ feature }) => feature);
      actions.look(spot.output ?? 0, features);
    },
  };

  /** @param {LivePage} opened */
  function open(opened) {
    current = opened.page;
    const fetch = fetcherOf(opened, ask);
    const place = Math.min(state.place, opened.rounds.length - 1);
    const focused = shadow.activeElement?.getAttribute("aria-label");
    main.inert = true; // Its questions would be about a page that the kernel no longer has.
    clearInterval(growing);
    fetch({ ...state, place }, () => {
      Object.assign(state, { place });
      show(opened, fetch);
      const fields = [...main.querySelectorAll("input, select")];
      const again = fields.find((field) => field.getAttribute("aria-label") === focused);
      if (again instanceof HTMLElement) again.focus({ preventScroll: true });
    });
  }

  /** @param {LivePage} opened @param {ReturnType<typeof fetcherOf>} fetch */
  function show(opened, fetch) {
    page = opened;
    board.forgetLines();
    // The panels of an earlier page may still have a timer running.
    /** @type {Actions["ask"]} */
    const ownAsk = (...question) => void (opened.page === current && ask(...question));
    const own = { ...actions, ask: ownAsk };
    const bench = benchPanel(opened, own, board.line());
    const slots = {
      top: bench.root,
      row: html("div", {}, lookPanel(opened, own), board.line()),
      tree: html("div", { class: "regrown" }, outcomePanel(opened, own, false), board.line()),
    };
    const overruler = (/** @type {View} */ view) => overrulerOf(view, own, board.line());
    const gate = gateOf(state, fetch);
    /** @type {Live["waitsFor"]} */
    const waitsFor = (changes, change) => {
      forgetError();
      return gate(changes, change);
    };
    const built = build(opened, { state, slots, overruler, waitsFor });
    built.main.classList.toggle("dark", main.classList.contains("dark"));
    host.style.minHeight = `${host.offsetHeight}px`; // Or else the notebook would scroll.
    leaveTheme();
    main.replaceWith(built.main);
    ({ main, leaveTheme } = built);
    built.fitWidth();
    host.style.minHeight = "";
    shown = { slots, change: built.change, reset: bench.reset };
    hidesSaved.textContent = `[data-gbt-saved="${opened.token}"] { display: none }`;
    board.say({ news: "" });
    if (opened.working) ask("status", { ask: "status" }, watch);
    const then = next;
    next = null;
    then?.();
  }

  shareKeys(host);
  shadow.addEventListener("input", forgetError);
  shadow.append(html("style", {}, style), main);
  widget.el.append(hidesSaved, host);
  kernel.ask("open", { ask: "open" }, open);
  return () => {
    kernel.close({ ask: "rest" });
    leaveTheme();
    clearInterval(growing);
    clearTimeout(polling);
  };
}
