// The table of types by devices on an operator's page: its picker, and the note behind each cell.
opatlas.widget("grid", (root, { name, word, devices, overloads, overload, first, views, notes, schemas, releases, strips }) => {
  const { make } = opatlas;
  const { capital, chip, codes, commas, compare, range, strip } = opatlas.cells;
  const TABLES = ".opatlas-table, .opatlas-fact"; // what an interface is made of
  const merit = (note) => (notes[note][2] === "good" ? 2 : notes[note][0] === "◐" ? 1 : 0);
  const sentence = (text) => `${/^[a-z]+ /.test(text) ? capital(text) : text}${/[.!?]$/.test(text) ? "" : "."}`; // `aten::add` keeps its case
  const nameOf = (one) => one || "default";
  while (root.nextElementSibling?.matches(".opatlas-support, .opatlas-table")) root.nextElementSibling.remove();
  const legend = root.nextElementSibling;
  const grid = opatlas.cells.table(legend);

  // A range of versions begins wherever the answers or the definition change.
  const sinces = [...new Set(views.map((view) => view.since))];
  const starts = [...new Set([...sinces, ...schemas.map(([version]) => version)].filter((one) => one !== null).map(String))].sort(compare);
  const latest = (all, version) => all.findLast((one) => one === null || compare(String(one), version) <= 0);
  const rangeOf = (all, one) => range(one, all[all.indexOf(one) + 1]);
  const initial = starts.findLast((start) => latest(sinces, start) === views[first].since) ?? "";
  // The versions that no device loads yet get a button only if the address asks for them.
  const isTooNew = (start) => start === starts.at(-1) && views.at(-1).refusal && schemas.length > 0 && compare(start, String(schemas.at(-1)[0])) > 0;
  const tabs = starts.map((start) => {
    const button = make("button", { type: "button" }, rangeOf(starts, start));
    button.addEventListener("click", () => {
      controls.fields.version.value = start;
      controls.element.dispatchEvent(new Event("input"));
    });
    return button;
  });

  const caption = make("p", { className: "opatlas-status", role: "status" });
  const showDefinition = definitions();
  const controls = opatlas.controls(
    {
      version: starts.length > 0 && { initial },
      overload: overloads.length > 1 && { title: "Overload", options: overloads.map(nameOf), initial: nameOf(overload) },
    },
    (chosen) => {
      const isUnread = chosen.version && !/^\d/.test(chosen.version) && !starts.includes(chosen.version);
      const version = isUnread || !chosen.version ? initial : chosen.version;
      const start = latest(starts, version);
      tabs.forEach((tab, at) => Object.assign(tab, { ariaPressed: starts[at] === start, hidden: isTooNew(starts[at]) && starts[at] !== start }));
      const since = latest(sinces, version);
      const one = overloads.find((each) => nameOf(each) === chosen.overload) ?? overload;
      const view = views.find((each) => each.since === since && each.overloads.includes(one));
      show(view, one);
      caption.textContent = view ? remarks(view, one) : tooEarly(version);
      if (isUnread) caption.append(` Nothing is known of ${word} ${chosen.version}, so that is ignored.`);
      showDefinition(latest(schemas.map(([each]) => each), version), start);
    },
  );

  const tooEarly = (version) =>
    schemas.length
      ? `${name} came in ${word} ${starts[0]}. It does not exist in ${word} ${version}.`
      : `Nothing is known of ${name} before ${word} ${starts[0]}.`;

  function remarks(view, one) {
    const same = view.overloads.filter((other) => other !== one).map(nameOf);
    if (view.refusal) return `It does not run: ${view.refusal}.`;
    return same.length ? `Also for the overload${same.length > 1 ? "s" : ""} ${same.join(", ")}.` : "";
  }

  function show(view, one) {
    const title = (parameter) => (view.labels[parameter] ?? "Type").replace(/^(?!type)/i, "Type of ");
    const typed = view?.rows.filter(([parameter]) => parameter) ?? [];
    const rows = (view?.rows ?? []).flatMap((row) => {
      const [parameter, types, cells] = row;
      const label = make("th", { scope: "row" }, ...(types.length ? codes(types) : ["Overall"]));
      const line = make("tr", {}, label, ...cells.map((note, at) => grid.cell(notes[note], () => explain(view, one, row, at))));
      if (row === typed[0] || row !== typed.find(([other]) => other === parameter)) return line;
      return [make("tr", { className: "opatlas-group" }, make("th", { colSpan: devices.length + 1 }, make("span", {}, title(parameter)))), line];
    });
    body.replaceChildren(...rows);
    grid.box.hidden = !rows.length;
    grid.show(typed.length ? title(typed[0][0]) : "Type", devices);
    const isInexact = [...body.querySelectorAll("small")].some(({ textContent }) => textContent.endsWith("+"));
    remark.textContent = view?.remark ? `${view.remark}${isInexact ? " With a +, earlier ones may run it too." : ""}` : "";
  }

  function explain(view, one, row, device) {
    const [, text, , , [reason, ...reasons], known, links, combinations] = notes[row[2][device]];
    const link = ([label, url]) => {
      const code = make("code", {}, label);
      return /^https?:/i.test(url) ? make("a", { href: url }, code) : code;
    };
    return {
      title: `${devices[device]}: ${text}.`,
      sentence: [[reason, ...reasons].map(sentence).join(" ")],
      terms: {
        "What runs": combinations.map((line) => [line]),
        Evidence: known ? [[known]] : [],
        Releases: strips ? releaseStrip(strips[row[3][device]]) : [],
        Kernel: links.length ? [commas(links.map(link))] : [],
        "It runs": instead(view, one, row, device),
      },
    };
  }

  // A strip has the first letter of each release's answer.
  const ANSWERS = { y: ["✓", "yes", "good"], p: ["◐", "partly", "partial"], d: ["≠", "its result differs", "bad"], n: ["✗", "no", "bad"], u: ["?", "unknown", "unknown"] };
  const releaseStrip = ([list, letters, lasts]) =>
    strip(releases[list].map((release, at) => chip(ANSWERS[letters[at]], release, lasts[at] && `to ${word} ${lasts[at]}`)));

  // The other types, versions, overloads and devices at which the same cell has a better answer.
  function instead(view, one, [parameter, types, cells], device) {
    const isBetter = (note) => merit(note) > merit(cells[device]);
    const runsIn = (other) => {
      const rows = other.rows.filter((row) => isBetter(row[2][device]));
      if (!types.length) return rows.length > 0;
      return types.every((type) => rows.some((row) => row[0] === parameter && row[1].includes(type)));
    };
    const others = views.filter((other) => other !== view && runsIn(other));
    const running = view.rows.filter((row) => row[0] === parameter && isBetter(row[2][device]));
    const lines = [
      ["in ", codes(running.flatMap((row) => row[1]))],
      [`at ${word} `, others.filter((other) => other.overloads.includes(one)).map((other) => rangeOf(sinces, other.since)).join(", ")],
      ["with the overload ", codes(others.filter((other) => other.since === view.since).flatMap((other) => other.overloads.map(nameOf)))],
      ["on ", devices.filter((_, at) => isBetter(cells[at])).join(", ")],
    ];
    return lines.filter(([, rest]) => rest.length).map((line) => line.flat());
  }

  // The page has the newest definition. An older one's tables are taken from its fold under History.
  function definitions() {
    const [newest] = schemas.at(-1) ?? [];
    const heading = document.getElementById("interface");
    const signature = root.parentElement.querySelector(".opatlas-signature");
    const badge = [...document.querySelectorAll(".opatlas-badges > *")].find((one) => one.textContent === `version ${newest}`);
    const older = make("div", { className: "opatlas-signature" });
    const section = () => {
      const nodes = [];
      for (let next = heading?.nextElementSibling; next?.matches(`h3, .opatlas-notice, ${TABLES}`); next = next.nextElementSibling) nodes.push(next);
      return nodes;
    };
    const own = section();
    let shown = newest;
    return (version = newest, start) => {
      if (version === shown && version === newest) return;
      shown = version;
      const text = schemas.find(([each]) => each === version)[1];
      if (badge) badge.textContent = `version ${version}`;
      older.replaceChildren(make("div", { className: "highlight" }, make("pre", {}, make("code", {}, text))));
      (text ? signature : older)?.replaceWith(text ? older : signature ?? "");
      section().forEach((node) => node.remove());
      heading?.after(...(version === newest ? own : olderInterface(version, start, newest, own)));
    };
  }

  function olderInterface(version, start, newest, own) {
    const fold = document.getElementById(`fold-version-${version}-in-full`);
    const notice = (...parts) => make("p", { className: "opatlas-notice" }, ...parts);
    if (!fold) return [notice(`This is version ${newest}. The chosen ${word} has version ${version}.`), ...own];
    const tables = [...fold.querySelectorAll(`:scope > :is(.opatlas-caption, ${TABLES})`)].map((node) =>
      node.matches(".opatlas-caption") ? make("h3", { id: node.textContent.toLowerCase() }, node.textContent) : node.cloneNode(true),
    );
    for (const copy of tables) {
      // A copied button would not unfold its text.
      copy.querySelectorAll(".opatlas-unfold").forEach((button) => button.remove());
      copy.querySelectorAll(".opatlas-shortened").forEach((text) => (text.className = ""));
    }
    const link = make("a", { href: `#${fold.id}` }, `version ${version}`);
    return [notice("This is ", link, `, as in ${word} ${rangeOf(starts, start)}. The newest is version ${newest}.`), ...tables];
  }

  const body = grid.element.appendChild(make("tbody"));
  const remark = make("p", { className: "opatlas-key" });
  const picker = tabs.length ? [make("div", { className: "opatlas-tabs", role: "group", ariaLabel: capital(word) }, make("span", {}, capital(word)), ...tabs)] : [];
  root.append(make("div", { className: "opatlas-picker" }, ...picker, controls.element, caption), legend, remark, grid.box);
  caption.append(controls.restore(new URLSearchParams(location.search)));
});
