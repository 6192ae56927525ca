// Shows HTML that the server has escaped, and reports a click on anything with `data-click`.
export default ({ data, parentElement, setTriggerValue }) => {
  const part = parentElement.querySelector(".part");
  if (part.shown !== data) {
    const focused = part.getRootNode().activeElement?.dataset.click;
    const before = part.querySelector(".sheet");
    const [left, top, page] = [before?.scrollLeft, before?.scrollTop, before?.dataset.page];
    part.innerHTML = part.shown = data;
    part.querySelector(`button[data-click="${focused}"]`)?.focus({ preventScroll: true });

    const sheet = part.querySelector(".sheet");
    const isSamePage = sheet && sheet.dataset.page === page;
    if (isSamePage) sheet.scrollTo(left, top);
    if (sheet && (!isSamePage || sheet.matches(".review"))) requestAnimationFrame(() => reveal(sheet));
  }
  part.onclick = (event) => {
    const clicked = event.target.closest("[data-click]");
    if (clicked) setTriggerValue("click", clicked.dataset.click);
  };
};

// Brings the cited cell, the sorted column or the marked one into view, and leaves the drawer itself where it is.
function reveal(sheet) {
  const cell = sheet.querySelector(".cited") ?? sheet.querySelector("[aria-sort]") ?? sheet.querySelector(".marked");
  if (!cell) return;
  const [outer, inner] = [sheet.getBoundingClientRect(), cell.getBoundingClientRect()];
  const down = inner.bottom > outer.bottom ? inner.top - outer.top - outer.height / 2 : 0;
  sheet.scrollBy(Math.max(inner.right - outer.right + 24, 0), down);
}
