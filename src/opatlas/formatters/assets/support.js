// The grid of the Support page. It only looks up answers that were worked out at build time.
opatlas.widget("support", (root, data) => {
  const { make } = opatlas;
  const ONLY = "only";
  const marks = data.marks.map((parts) => ({ parts, tone: parts[2], runs: parts[4] }));
  const source = root.parentElement.querySelector("table.opatlas-overview");
  const rows = [...source.querySelectorAll("tbody > tr")];
  const legend = root.nextElementSibling;
  source.closest(".opatlas-table").remove();
  const find = opatlas.names(rows);
  const releases = data.releases ?? [];

  // Each release lists only the rows that differ from the release after it.
  function profilesAt(release) {
    const numbers = rows.map((row) => Number(row.dataset.profile));
    const count = releases.findIndex(([name]) => name === release) + 1;
    for (const [, changed] of releases.slice(0, count)) Object.assign(numbers, changed);
    return new Map(rows.map((row, at) => [row, numbers[at]]));
  }

  // Each domain counts its own versions, so choosing a version also chooses its domain.
  const versioned = data.domains.filter((domain) => domain.versions.length);
  const versions = new Map();
  for (const domain of versioned) {
    domain.versions.forEach((number, at) => {
      versions.set(domain === versioned[0] ? number : `${domain.name} ${number}`, { domain, at, number });
    });
  }

  const isKnown = ({ tone }) => tone !== "unknown" && tone !== "plain";
  const isRefusal = ({ tone, runs }) => !runs && (tone === "bad" || tone === "plain");
  const SHOWN = {
    "Those that run": (answers) => answers.some(({ runs }) => runs),
    "Those that do not": (answers) => answers.some((mark) => isKnown(mark) && !mark.runs),
    "Those whose result differs": (answers) => answers.some(({ parts }) => parts[0] === "≠"),
    "Those not known": (answers) => answers.some(({ tone }) => tone === "unknown"),
  };
  const markOf = ([overall, otherwise, byType], type) => marks[type < 0 ? overall : (byType[type] ?? otherwise)];

  // With no type chosen, two devices differ if they do in any type. What is unknown is no difference.
  function differ(one, other, type) {
    const types = type < 0 ? [type, ...Object.keys(one[2]), ...Object.keys(other[2])] : [type];
    const pairs = types.map((each) => [markOf(one, each), markOf(other, each)]);
    return pairs.some(([a, b]) => isKnown(a) && isKnown(b) && a.tone !== b.tone);
  }

  // A bare "no" for the newest version would hide that the versions in common use do run.
  function earlier(domain, steps, column, type) {
    const at = steps.findLastIndex(([, cells]) => markOf(data.cells[cells[column]], type).runs);
    if (at < 0 || !steps[at + 1]) return null;
    const end = domain.versions[steps[at + 1][0]];
    const [sign, last] = domain.word === "opset" ? [`≤${end - 1}`, `up to opset ${end - 1}`] : [`<${end}`, `before version ${end}`];
    return [sign, ONLY, "partial", `it runs ${last}`];
  }

  // What a row shows, which is the same for all operators of one profile.
  function view([domain, newest, steps], { version, type, columns, show, isCompared }) {
    if (version && version.domain !== data.domains[domain]) return null;
    const step = version && steps.length ? steps.findLast(([since]) => since <= version.at)?.[1] : newest;
    const cells = step && columns.map((column) => data.cells[step[column]]);
    const answers = cells?.map((cell) => markOf(cell, type)) ?? columns.map(() => marks[data.notYet]);
    const isShown = !(isCompared && !(cells && differ(...cells, type))) && (SHOWN[show]?.(answers) ?? true);
    const shown = (mark, at) =>
      (!version && isRefusal(mark) && earlier(data.domains[domain], steps, columns[at], type)) || mark.parts;
    return { answers, isShown, parts: () => answers.map(shown) };
  }

  // 0% and 100% are claims about every operator, so neither comes from rounding or from not knowing.
  function share({ runs, unknown }, total) {
    if (!runs) return unknown ? "?" : "0%";
    const percent = Math.round((100 * runs) / total);
    return percent < 1 ? "<1%" : `${runs < total ? Math.min(percent, 99) : 100}%`;
  }

  function heading(device, counts) {
    const total = counts.good + counts.partial + counts.bad + counts.unknown;
    const bar = make("span", { className: "opatlas-bar" }, share(counts, total));
    for (const [name, count] of [["yes", counts.good], ["partly", counts.partial], ["no", counts.bad]]) {
      bar.style.setProperty(`--${name}`, `${(100 * count) / (total || 1)}%`);
    }
    return make("th", { scope: "col", title: `${counts.runs} of ${total} run` }, device, bar);
  }

  function update(chosen) {
    const other = chosen.differs && data.devices.find((device) => device !== chosen.differs);
    const named = [chosen.device || other, chosen.differs].filter(Boolean);
    const devices = named.length ? [...new Set(named)] : data.devices;
    const question = {
      version: versions.get(chosen.version),
      type: data.types.indexOf(chosen.type),
      columns: devices.map((device) => data.devices.indexOf(device)),
      show: chosen.show,
      isCompared: named.length > 1 && devices.length > 1,
    };
    const profiles = profilesAt(chosen.release);
    const views = [];
    for (const number of new Set(profiles.values())) views[number] = view(data.profiles[number], question);
    const counts = devices.map(() => ({ runs: 0, good: 0, partial: 0, bad: 0, unknown: 0, plain: 0 }));
    for (const profile of profiles.values()) {
      views[profile]?.answers.forEach(({ tone, runs }, at) => {
        counts[at][tone] += 1;
        counts[at].runs += runs;
      });
    }
    head.replaceChildren(make("th", { scope: "col" }, "Operator"), ...devices.map((d, at) => heading(d, counts[at])));
    const matches = find(chosen.name, (row) => views[profiles.get(row)]?.isShown);
    example.replaceChildren();
    paged.show(matches, (row) => {
      const name = make("th", { scope: "row" }, ...row.cells[0].cloneNode(true).childNodes);
      if (question.version) name.querySelector("a").search = `version=${question.version.number}`;
      const cell = (parts) => {
        if (parts[1] === ONLY && !example.firstChild) example.append(" · ", opatlas.mark(parts));
        return make("td", { title: [parts[1], parts[3]].filter(Boolean).join(": ") }, opatlas.mark(parts));
      };
      return make("tr", {}, name, ...views[profiles.get(row)].parts().map(cell));
    });
    const difference = question.isCompared ? ` differ between ${devices.join(" and ")}` : "";
    const newest = versioned.length && !question.version ? `, at each device's newest ${word.toLowerCase()}` : "";
    status.textContent = `${matches.length} of ${rows.length} operators${difference}${chosen.release ? ` in release ${chosen.release}` : ""}${newest}.`;
  }

  const choice = (title, none, values) => values.length > 0 && { title, options: [[none, ""], ...values] };
  const word = versioned[0]?.word === "opset" ? "Opset" : "Version";
  const controls = opatlas.controls(
    {
      name: { title: "Find an operator", placeholder: "Name" },
      device: choice("Device", "All", data.devices),
      differs: data.devices.length > 1 && choice("Differs from", "None", data.devices),
      type: choice("Type", "Any", data.types),
      version: choice(word, "Newest", [...versions.keys()]),
      release: choice("Release", "Newest", releases.map(([name]) => name)),
      show: choice("Show", "All", Object.keys(SHOWN)),
    },
    update,
  );
  const status = make("p", { className: "opatlas-status", role: "status" });
  const example = legend.appendChild(make("span")); // explains `ONLY` by the first cell that has it
  const head = make("tr");
  const paged = opatlas.pagedRows(30);
  const table = make("table", { className: "opatlas-grid opatlas-everything" }, make("thead", {}, head), paged.body);
  const box = make("div", { className: "opatlas-table" }, table);
  root.append(controls.element, make("div", { className: "opatlas-picker" }, status, legend), box, paged.button);
  controls.fields.name.addEventListener("keydown", paged.openFirst);
  status.append(controls.restore(new URLSearchParams(location.search)));
});
