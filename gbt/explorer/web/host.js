// What the page owes to whatever shows it: a notebook's theme, and a notebook's keys.

const DARK = "(prefers-color-scheme: dark)";
const EDITING_KEYS = ["a", "c", "v", "x", "y", "z"];

/** JupyterLab and VS Code say which theme they have; anywhere else the system does. */
function prefersDark() {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  if (jpThemeLight) return jpThemeLight === "false";
  if (vscodeThemeKind) return !vscodeThemeKind.includes("light");
  return matchMedia(DARK).matches;
}

/** Take the host's theme, now and whenever it changes. Returns what ends that. @param {HTMLElement} main */
export function followTheme(main) {
  const follow = () => main.classList.toggle("dark", prefersDark());
  const [system, notebook] = [matchMedia(DARK), new MutationObserver(follow)];
  const attributeFilter = ["data-jp-theme-light", "data-vscode-theme-kind"];
  system.addEventListener("change", follow);
  notebook.observe(document.body, { attributeFilter });
  follow();
  return () => {
    system.removeEventListener("change", follow);
    notebook.disconnect();
  };
}

/**
 * Plain keys stay in the page, or else an arrow would also move to the next cell, and a digit would
 * turn this one into a heading. Commands such as Ctrl+S go on to the notebook.
 * @param {HTMLElement} host
 */
export function shareKeys(host) {
  host.dataset.lmSuppressShortcuts = "true";
  host.addEventListener("keydown", (event) => {
    const [target] = event.composedPath();
    const isTyping = target instanceof HTMLInputElement && target.type !== "range";
    const isEditing = isTyping && EDITING_KEYS.includes(event.key.toLowerCase());
    const isCommand = (event.ctrlKey || event.metaKey) && !isEditing;
    if (isCommand) return void delete host.dataset.lmSuppressShortcuts;
    host.dataset.lmSuppressShortcuts = "true";
    event.stopPropagation();
  });
}
