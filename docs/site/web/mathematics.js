// Typesets the formulas, which the pages hold as TeX.

import katex from "katex";

for (const formula of document.querySelectorAll(".arithmatex")) {
  if (formula instanceof HTMLElement) {
    const displayMode = formula.tagName === "DIV";
    katex.render(formula.textContent, formula, { displayMode, throwOnError: false });
  }
}
