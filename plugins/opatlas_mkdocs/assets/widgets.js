// Runs each widget once per page, also when a theme swaps pages without loading them.
var opatlas = (() => {
  const widgets = new Map();

  // A link into a folded section opens it.
  function reveal() {
    const target = location.hash && document.getElementById(location.hash.slice(1));
    let fold = target && target.closest("details");
    for (; fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  // Only a table that scrolls needs to be a stop for the keyboard.
  function markScrollers() {
    for (const box of document.querySelectorAll(".opatlas-table:not([tabindex])")) {
      if (!box.querySelector(".opatlas-operators") && box.scrollWidth > box.clientWidth) {
        box.tabIndex = 0;
      }
    }
  }

  function start() {
    for (const element of document.querySelectorAll(".opatlas-widget:not([data-started])")) {
      element.dataset.started = "";
      widgets.get(element.dataset.widget)?.(element, JSON.parse(element.dataset.json));
    }
    reveal();
    markScrollers();
  }

  function ready() {
    if (window.document$) document$.subscribe(start);
    start();
  }

  if (document.readyState === "loading") addEventListener("DOMContentLoaded", ready);
  else queueMicrotask(ready);
  addEventListener("hashchange", reveal);
  addEventListener("toggle", markScrollers, true);

  return { widget: (name, run) => widgets.set(name, run) };
})();
