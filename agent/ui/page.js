// What only the browser can know: that two clicks were one gesture, what is typed but not sent, that a download failed.
window.footnoteIsWatching ??= (() => {
  const app = document.querySelector(".stApp");

  // Calls back with each new element of a kind, and the one that it follows.
  function onEachNew(selector, callback) {
    let last = null;
    new MutationObserver(() => {
      const next = last?.isConnected ? null : document.querySelector(selector);
      if (!next) return;
      callback(next, last);
      last = next;
    }).observe(document.body, { childList: true, subtree: true });
  }

  // A button takes no second half of a double click, and no other press while the page works on the first.
  const isBusy = () => app.dataset.testScriptState !== "notRunning";
  let pressed = null;
  addEventListener("click", (event) => {
    const button = event.target.closest(":is(.stButton, .stFormSubmitButton) button");
    if (!button) return;
    if (event.detail > 1 || (button === pressed && isBusy())) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      pressed = button;
    }
  }, { capture: true });
  new MutationObserver(() => {
    if (!isBusy()) pressed = null;
  }).observe(app, { attributeFilter: ["data-test-script-state"] });

  // A table selects its first cell on gaining focus. When a closed drawer hands focus back, that would open it again.
  let isDrawerClosing = false;
  addEventListener("pointerdown", (event) => {
    if (event.target.closest(".stDataFrame")) isDrawerClosing = false;
  }, { capture: true });
  addEventListener("focusin", (event) => {
    if (isDrawerClosing && event.target.closest(".stDataFrame")) event.stopPropagation();
    else isDrawerClosing = Boolean(event.target.closest("[role=dialog]"));
  }, { capture: true });

  // The chat's input is made anew after a visit to another page. It takes over the text of the one before.
  onEachNew(".stChatInput textarea", (box, before) => {
    if (box.value || !before?.value) return;
    Reflect.set(HTMLTextAreaElement.prototype, "value", before.value, box);  // past React, so that it sees a change
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });

  onEachNew("[data-testid=stDownloadButtonError]", () => {
    document.querySelector(".st-key-why-download-failed button")?.click();
  });
  return true;
})();
