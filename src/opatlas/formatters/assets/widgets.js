// Runs each widget once per page, also when a theme swaps pages without loading them.
var opatlas = (() => {
  const LONG_DESCRIPTION = 520;
  const SETTLING_FRAMES = 5;
  const widgets = new Map();

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // A link to a fold, or into one, opens it. A link to a version opens the folds of that version.
  function reveal(jumps = true) {
    const target = location.hash && document.getElementById(location.hash.slice(1));
    let fold = target && target.closest("details");
    for (; fold; fold = fold.parentElement.closest("details")) fold.open = true;
    let next = target?.id?.startsWith("version-") && target.nextElementSibling;
    for (; next && !/^H\d$/.test(next.tagName); next = next.nextElementSibling) {
      if (next.matches("details[id$='-in-full']")) next.open = true;
    }
    if (target && jumps) settle(() => target.scrollIntoView({ behavior: "instant" }));
  }

  // Widgets, folds and long lists take their true height only after the browser has jumped.
  let settling;
  function settle(scroll, frames = SETTLING_FRAMES) {
    cancelAnimationFrame(settling);
    scroll();
    if (frames) settling = requestAnimationFrame(() => settle(scroll, frames - 1));
  }

  // Only what scrolls needs to be a stop for the keyboard. Themes add scrolling boxes of their own.
  let marking;
  function markScrollers() {
    cancelAnimationFrame(marking);
    marking = requestAnimationFrame(() => {
      const ours = ":is(.opatlas-table, .opatlas-prose, .opatlas-code)";
      const boxes = document.querySelectorAll(`.opatlas-table, ${ours} :is(div, table, math, pre, pre > code)`);
      const scrolls = (box) =>
        !box.closest(".opatlas-operators") &&
        (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) &&
        getComputedStyle(box).overflowX !== "visible";
      for (const box of [...boxes].filter(scrolls)) box.tabIndex = 0;
    });
  }

  // One long description would push the other rows off the screen.
  function shortenDescriptions() {
    for (const cell of document.querySelectorAll('td[data-label="Description"]')) {
      if (cell.textContent.length < LONG_DESCRIPTION || cell.querySelector(".opatlas-unfold")) continue;
      const text = make("div", {}, ...cell.childNodes);
      const button = make("button", { type: "button", className: "opatlas-unfold" });
      const show = (whole) => {
        text.className = whole ? "" : "opatlas-shortened";
        text.scrollTop = 0;
        button.textContent = whole ? "Show less" : "Show all";
        button.setAttribute("aria-expanded", whole);
      };
      button.addEventListener("click", () => show(Boolean(text.className)));
      text.addEventListener("focusin", () => show(true));
      // The browser's own search scrolls a hidden match into view.
      text.addEventListener("scroll", () => show(true));
      show(false);
      cell.append(text, button);
    }
  }

  // After a reload or Back, the reader's place counts and the address's anchor does not.
  let arrival = performance.getEntriesByType("navigation")[0]?.type;
  function start() {
    for (const element of document.querySelectorAll(".opatlas-widget:not([data-started])")) {
      element.dataset.started = "";
      widgets.get(element.dataset.widget)?.(element, JSON.parse(element.dataset.json));
    }
    shortenDescriptions();
    reveal(arrival !== "reload" && arrival !== "back_forward");
    const { element, top } = (arrival === "back_forward" && opatlas.places.anchor()) || {};
    if (element) settle(() => scrollBy({ top: element.getBoundingClientRect().top - top, behavior: "instant" }));
    markScrollers();
  }

  function ready() {
    if (window.document$) document$.subscribe(start);
    start();
  }

  if (document.readyState === "loading") addEventListener("DOMContentLoaded", ready);
  else queueMicrotask(ready);
  addEventListener("hashchange", () => reveal());
  addEventListener("popstate", () => (arrival = "back_forward"));
  // Instant navigation changes the address without `hashchange`.
  addEventListener("click", (event) => {
    const link = event.target.closest?.("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    arrival = "navigate";
    if (link.hash && link.origin === location.origin && link.pathname === location.pathname) setTimeout(() => reveal());
  });
  addEventListener("toggle", markScrollers, true);
  addEventListener("load", markScrollers);
  addEventListener("resize", markScrollers);

  return { make, widget: (name, run) => widgets.set(name, run) };
})();
