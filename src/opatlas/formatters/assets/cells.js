// What the two tables of answers share: marks, cells that open to a note, and a layout that fits.
opatlas.cells = (() => {
  const { make } = opatlas;
  const OTHERS = "other types";
  const LONG_LIST = 16;
  // In em. A column needs this much for a sign alone, and for a sign with its words.
  const [LABEL, SIGN, WORDS, WIDEST] = [11, 2.4, 8.5, 17];
  const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
  const commas = (items) => items.flatMap((item) => [", ", item]).slice(1);

  function mark([sign, text, tone, detail]) {
    const small = detail ? [" ", make("small", {}, detail)] : [];
    const element = make("span", { className: `opatlas-mark opatlas-${tone}` }, `${sign} `, make("span", {}, text), ...small);
    element.dataset.key = legendKey(sign, tone);
    return element;
  }
  const legendKey = (sign, tone) => `${/^[≤<]/.test(sign) ? sign[0] : sign} ${tone}`;

  function codes(names) {
    const all = names.map((name) => (name === OTHERS ? name : make("code", {}, name)));
    if (all.length <= LONG_LIST) return commas(all);
    const rest = all.splice(LONG_LIST - 3);
    return commas([...all, make("details", { className: "opatlas-more" }, make("summary", {}, `${rest.length} more`), ...commas(rest))]);
  }

  const strip = (marks) => (marks.length ? [[make("ul", { className: "opatlas-strip" }, ...marks.map((one) => make("li", {}, one)))]] : []);

  // A mark whose words are a release or a version. Its answer is also there for screen readers.
  function chip([sign, answer, tone], label, detail) {
    const element = mark([sign, label, tone, detail]);
    element.append(make("span", { className: "opatlas-unseen" }, `: ${answer}`));
    return Object.assign(element, { title: answer });
  }

  const compare = (a, b) => a.localeCompare(b, "en", { numeric: true });

  // The versions from `first` until just before `end`.
  function range(first, end) {
    if (end === undefined) return `${first}+`;
    if (!/^\d+$/.test(`${first}${end}`)) return `${first} until ${end}`;
    return end - first === 1 ? `${first}` : `${first}–${end - 1}`;
  }

  // `legend` is the page's own, which explains every mark that the table can have.
  function table(legend, className = "") {
    const head = make("tr");
    const element = make("table", { className: `opatlas-grid ${className}` }, make("thead", {}, head));
    const box = make("div", { className: "opatlas-table opatlas-answers" }, element);
    const notes = new WeakMap();
    const entries = [...legend.querySelectorAll(".opatlas-mark")].map((entry) => {
      const tone = entry.classList[1].replace("opatlas-", "");
      return [legendKey(entry.firstChild.data.trim(), tone), entry];
    });
    let [devices, width, em] = [[], 0, 0];

    function cell(parts, note) {
      const title = [parts[1], parts[3]].filter(Boolean).join(", ");
      const button = make("button", { type: "button", ariaExpanded: "false", tabIndex: -1, title }, mark(parts));
      notes.set(button, note);
      return make("td", {}, button);
    }

    function close() {
      const open = box.querySelector("[aria-expanded=true]");
      box.querySelector(".opatlas-note")?.remove();
      if (open) open.ariaExpanded = "false";
      return open;
    }

    function toggle(button) {
      if (close() === button) return;
      button.ariaExpanded = "true";
      const { title, sentence, terms } = notes.get(button)();
      const lines = Object.entries(terms).flatMap(([term, all]) =>
        all.length ? [make("dt", {}, term), ...all.map((parts) => make("dd", {}, ...parts))] : [],
      );
      const lead = make("p", {}, make("strong", {}, title), " ", ...sentence);
      const note = make("div", { ariaLive: "polite" }, lead, ...(lines.length ? [make("dl", {}, ...lines)] : []));
      button.closest("tr").after(make("tr", { className: "opatlas-note" }, make("td", { colSpan: devices.length + 1 }, note)));
    }

    // The table is one stop for Tab, and the arrow keys move between its cells.
    function enter(button) {
      box.querySelector("button[tabindex='0']")?.setAttribute("tabindex", -1);
      button?.setAttribute("tabindex", 0);
    }
    box.addEventListener("focusin", ({ target }) => notes.has(target) && enter(target));
    box.addEventListener("click", ({ target }) => notes.has(target.closest("button")) && toggle(target.closest("button")));
    box.addEventListener("keydown", (event) => {
      if (event.key === "Escape") {
        close()?.focus();
      } else if (STEPS[event.key] && notes.has(event.target) && !event.altKey && !event.metaKey) {
        const [down, right] = STEPS[event.key];
        const rows = [...box.querySelectorAll("tr:has(> td > button)")];
        const from = event.target.parentElement;
        rows[rows.indexOf(from.parentElement) + down]?.cells[from.cellIndex + right]?.querySelector("button")?.focus();
        event.preventDefault();
      }
    });

    // Columns are even. As they narrow, cells drop their words, names turn upright, and the table scrolls.
    function fit() {
      const label = Math.min(className ? LABEL * 1.35 : LABEL, width * 0.36);
      const longest = 0.6 * Math.max(...devices.map((name) => name.length)) + 0.3;
      const least = box.querySelector("td small") ? SIGN * 1.7 : SIGN;
      const column = Math.max(least, Math.min(WIDEST, (width - label) / devices.length - 0.2));
      box.style.setProperty("--column", `${column}em`);
      box.style.setProperty("--least", `${label + column * devices.length}em`);
      box.style.setProperty("--most", `${2.2 * LABEL + column * devices.length}em`);
      box.classList.toggle("opatlas-signs", column < WORDS);
      box.classList.toggle("opatlas-upright", column < WORDS && column < 0.85 * longest);
      box.classList.toggle("opatlas-scrolls", label + column * devices.length > width);
    }
    new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width !== width * em) requestAnimationFrame(measure);
    }).observe(box);
    function measure() {
      em = parseFloat(getComputedStyle(element).fontSize);
      width = box.clientWidth / em;
      box.style.setProperty("--top", `${document.querySelector(".md-header, .navbar.fixed-top")?.offsetHeight ?? 0}px`);
      fit();
    }

    function show(title, names, below = () => "") {
      devices = names;
      const heading = (name, at) => make("th", { scope: "col" }, make("span", {}, name), below(at));
      head.replaceChildren(make("th", { scope: "col" }, title), ...names.map(heading));
      refresh();
    }

    function refresh() {
      const used = new Set([...box.querySelectorAll("button > .opatlas-mark")].map(({ dataset }) => dataset.key));
      const hint = used.size ? [make("em", {}, "Click a cell for the reason.")] : [];
      legend.replaceChildren(...entries.flatMap(([key, entry]) => (used.has(key) ? [entry, " "] : [])), ...hint);
      if (!box.querySelector("button[tabindex='0']")) enter(box.querySelector("td > button"));
      em ? fit() : measure();
    }

    return { box, element, cell, close, show, refresh };
  }

  return { capital, chip, codes, commas, compare, mark, range, strip, table, OTHERS };
})();
