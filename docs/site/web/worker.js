// Holds Python, away from the page's thread, so that the page can end it in an endless loop.

/* global NUMPY_WHEEL -- The build puts in the name of the file that it fetched. */

/** @param {string} path */
const beside = (path) => new URL(path, import.meta.url).href;

/** @returns {Promise<(request: string) => string>} the function `attempt` of attempt.py */
async function startPython() {
  const { loadPyodide } = await import(beside("pyodide/pyodide.mjs"));
  const folder = beside("pyodide/");
  const pyodide = await loadPyodide({ indexURL: folder, packageBaseUrl: folder });
  await pyodide.loadPackage(folder + NUMPY_WHEEL);
  const grader = await fetch(beside("grader.zip"));
  pyodide.unpackArchive(await grader.arrayBuffer(), "zip");
  return pyodide.pyimport("attempt").attempt;
}

const python = startPython();

addEventListener("message", async ({ data: boxes }) => {
  try {
    const attempt = await python;
    postMessage({ isRunning: true });
    postMessage({ outcome: JSON.parse(attempt(JSON.stringify(boxes))) });
  } catch (error) {
    postMessage({ failure: String(error) });
  }
});
