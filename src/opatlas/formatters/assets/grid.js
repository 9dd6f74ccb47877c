// The table of types by devices on an operator's page: its picker, and the note behind each cell.
opatlas.widget("grid", (root, { word, devices, overloads, overload, first, views, notes, releases, strips }) => {
  const { make } = opatlas;
  const OTHERS = "other types";
  const LONG_LIST = 16;
  const MOST_VERSIONS = 200;
  const isYes = (note) => notes[note][2] === "good";
  const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
  const sentence = (text) => (/^[a-z]+ /.test(text) ? capital(text) : text); // `aten::add` keeps its case
  const codes = (names) => names.flatMap((name) => [", ", name === OTHERS ? name : make("code", {}, name)]).slice(1);
  const someCodes = (names) => {
    if (names.length <= LONG_LIST) return codes(names);
    const rest = names.slice(LONG_LIST - 3);
    const fold = make("details", { className: "opatlas-more" }, make("summary", {}, `${rest.length} more`), ...codes(rest));
    return [...codes(names.slice(0, LONG_LIST - 3)), ", ", fold];
  };
  while (root.nextElementSibling?.matches(".opatlas-support, .opatlas-table")) root.nextElementSibling.remove();

  // Each numbered version is an option, so that nobody has to work out which range holds theirs.
  const starts = [...new Set(views.map((view) => view.since))];
  const versions = starts.flatMap((since, at) => {
    const count = Number.isInteger(since) && Number.isInteger(starts[at + 1]) ? starts[at + 1] - since : 1;
    const length = count > MOST_VERSIONS ? 1 : count;
    return Array.from({ length }, (_, step) => ({ since, value: String(step ? since + step : since) }));
  });
  const compare = (a, b) => a.localeCompare(b, "en", { numeric: true });
  const nearest = (asked) => /^\d/.test(asked) ? versions.findLast(({ value }) => compare(value, asked) <= 0)?.value : asked;
  const nameOf = (name) => name || "default";

  const caption = make("p", { className: "opatlas-status", role: "status" });
  const box = make("div", { className: "opatlas-table" });
  const glossary = make("p", { className: "opatlas-key" });
  const controls = opatlas.controls(
    {
      version: starts.length > 1 && {
        title: capital(word),
        options: versions.map(({ value }, at) => [at + 1 < versions.length ? value : `${value} or later`, value]),
        initial: versions.findLast(({ since }) => since === views[first].since).value,
        read: nearest,
      },
      overload: overloads.length > 1 && { title: "Overload", options: overloads.map(nameOf), initial: nameOf(overload) },
    },
    (chosen) => {
      const since = versions.find(({ value }) => value === chosen.version)?.since ?? starts[0];
      const name = overloads.find((one) => nameOf(one) === chosen.overload) ?? overload;
      show(views.find((view) => view.since === since && view.overloads.includes(name)), name);
    },
  );

  function show(view, name) {
    const same = view.overloads.filter((other) => other !== name).map(nameOf);
    const alike = same.length && `also for the overload${same.length > 1 ? "s" : ""} ${same.join(", ")}`;
    const remarks = [view.versions && `For ${view.versions}`, view.refusal || alike];
    const text = remarks.filter(Boolean).join(view.refusal ? ": " : "; ");
    caption.textContent = text && `${capital(text)}.`;
    const isNamed = new Set(view.rows.map(([parameter]) => parameter).filter(Boolean)).size > 1;
    const rows = view.rows.map((row) => {
      const [parameter, types, cells] = row;
      const label = types.length ? [isNamed ? `${parameter}: ` : "", ...someCodes(types)] : ["Overall"];
      const buttons = cells.map((note, at) => {
        const button = make("button", { type: "button", ariaExpanded: "false", title: notes[note][1] }, opatlas.mark(notes[note]));
        button.addEventListener("click", () => toggle(button, () => explain(view, name, row, at)));
        return make("td", {}, button);
      });
      return make("tr", {}, make("th", { scope: "row" }, ...label), ...buttons);
    });
    const head = make("tr", {}, ...["Type", ...devices].map((text) => make("th", { scope: "col" }, text)));
    const table = make("table", { className: "opatlas-grid" }, make("thead", {}, head), make("tbody", {}, ...rows));
    box.replaceChildren(...(rows.length ? [table] : []));
    glossary.textContent = view.glossary;
  }

  function toggle(button, content) {
    const open = box.querySelector("[aria-expanded=true]");
    box.querySelector(".opatlas-note")?.remove();
    if (open) open.ariaExpanded = "false";
    if (open === button) return;
    button.ariaExpanded = "true";
    const cell = make("td", { colSpan: devices.length + 1 }, make("dl", { ariaLive: "polite" }, ...content()));
    button.closest("tr").after(make("tr", { className: "opatlas-note" }, cell));
  }

  function explain(view, name, row, device) {
    const [, text, , detail, reasons, known, links, combinations] = notes[row[2][device]];
    const link = ([label, url]) => {
      const code = make("code", {}, label);
      return /^https?:/i.test(url) ? make("a", { href: url }, code) : code;
    };
    const terms = {
      [devices[device]]: [[capital(text), detail && ` (${detail})`]],
      Why: reasons.map((reason) => [sentence(reason)]),
      [view.since === null ? "Releases" : `Releases, at ${word} ${view.since}`]: strips ? releaseStrip(strips[row[3][device]]) : [],
      "What runs": combinations.map((line) => [line]),
      Evidence: known ? [[known]] : [],
      Kernel: links.length ? [links.flatMap((one) => [", ", link(one)]).slice(1)] : [],
      Instead: isYes(row[2][device]) ? [] : instead(view, name, row, device),
    };
    return Object.entries(terms).flatMap(([term, lines]) =>
      lines.length ? [make("dt", {}, term), ...lines.map((parts) => make("dd", {}, ...parts))] : [],
    );
  }

  // A strip has the first letter of each release's answer.
  const ANSWERS = { y: ["✓", "good", "yes"], p: ["◐", "partial", "partly"], d: ["≠", "bad", "its result differs"], n: ["✗", "bad", "no"], u: ["?", "unknown", "unknown"] };
  function releaseStrip([list, letters]) {
    const items = releases[list].map((release, at) => {
      const [sign, tone, answer] = ANSWERS[letters[at]];
      return make("li", { title: answer }, opatlas.mark([sign, release, tone]));
    });
    return items.length ? [[make("ul", { className: "opatlas-strip" }, ...items)]] : [];
  }

  // The other types, versions, overloads and devices at which the same cell says yes.
  function instead(view, name, [parameter, types, cells], device) {
    const runsIn = (other) => {
      const rows = other.rows.filter((row) => isYes(row[2][device]));
      if (!types.length) return rows.length > 0;
      return types.every((type) => rows.some((row) => row[0] === parameter && row[1].includes(type)));
    };
    const others = views.filter((other) => other !== view && runsIn(other));
    const running = view.rows.filter((row) => row[0] === parameter && isYes(row[2][device]));
    const lines = [
      ["In ", codes(running.flatMap((row) => row[1]))],
      ["At ", others.filter((other) => other.overloads.includes(name)).map((other) => other.versions).join(", ")],
      ["With the overload ", codes(others.filter((other) => other.since === view.since).flatMap((other) => other.overloads.map(nameOf)))],
      ["On ", devices.filter((_, at) => isYes(cells[at])).join(", ")],
    ];
    return lines.filter(([, rest]) => rest.length).map((line) => line.flat());
  }

  box.addEventListener("keydown", ({ key }) => {
    const open = key === "Escape" && box.querySelector("[aria-expanded=true]");
    if (open) {
      open.click();
      open.focus();
    }
  });
  const legend = root.nextElementSibling;
  root.append(make("div", { className: "opatlas-picker" }, controls.element, caption), legend, box, glossary);
  caption.append(controls.restore(new URLSearchParams(location.search)));
});
