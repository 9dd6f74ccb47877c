// The grid of the Support page. It only looks up answers that were worked out at build time.
opatlas.widget("support", (root, data) => {
  const { make } = opatlas;
  const { capital, chip, codes, mark, range, strip } = opatlas.cells;
  const marks = data.marks.map((parts) => ({ parts, tone: parts[2], kind: parts[4], runs: parts[5], note: parts[6] }));
  const source = root.parentElement.querySelector("table.opatlas-overview");
  const rows = [...source.querySelectorAll("tbody > tr")];
  const legend = root.nextElementSibling;
  source.closest(".opatlas-table").remove();
  const find = opatlas.names(rows);
  const releases = data.releases ?? [];
  const places = new Map(rows.map((row, at) => [row, at]));
  const grid = opatlas.cells.table(legend, "opatlas-everything");
  const isWide = data.devices.length > 8;
  root.closest(".md-main")?.classList.add(isWide ? "opatlas-widest" : "opatlas-wide");

  // The profile of each row, by release. Each release lists only the rows that differ from the one after it.
  const profiles = new Map([["", rows.map((row) => Number(row.dataset.profile))]]);
  releases.reduce((later, [name, changed]) => profiles.set(name, Object.assign([...later], changed)).get(name), profiles.get(""));

  // Each domain counts its own versions, so choosing a version also chooses its domain.
  const versioned = data.domains.filter((domain) => domain.versions.length);
  const versions = new Map();
  for (const domain of versioned) {
    domain.versions.forEach((number, at) => {
      versions.set(domain === versioned[0] ? number : `${domain.name} ${number}`, { domain, at, number });
    });
  }

  // Every answer belongs to one of these choices.
  const SHOWN = {
    "Those that run": [({ runs }) => runs, "that run"],
    "Those that do not": [({ runs, kind }) => !runs && kind !== "unknown", "that do not run"],
    "Those not known": [({ kind }) => kind === "unknown", "not known"],
  };
  const isWrong = ({ parts }) => parts[0] === "≠";
  if (marks.some(isWrong)) SHOWN["Those whose result differs"] = [isWrong];
  const markOf = ([overall, otherwise, byType], type) => marks[type < 0 ? overall : (byType[type] ?? otherwise)];
  const NOT_YET = [data.notYet, data.notYet, {}];
  function cellOf([, newest, steps], version, column) {
    const step = version && steps.length ? steps.findLast(([since]) => since <= version.at)?.[1] : newest;
    return step ? data.cells[step[column]] : NOT_YET;
  }
  const typesOf = (...cells) => [...new Set(cells.flatMap((cell) => Object.keys(cell[2])))].sort((a, b) => a - b);

  // What is unknown is no difference, and what is not allowed is as much a no as any other.
  const outcome = ({ kind, parts }) => ({ invalid: "no", converts: "yes", earlier: parts[0] })[kind] ?? kind;
  const areKnown = (a, b) => a.kind !== "unknown" && b.kind !== "unknown";
  const differ = (a, b) => areKnown(a, b) && outcome(a) !== outcome(b);
  function comparison(one, other, type) {
    const differsIn = (each) => differ(markOf(one, each), markOf(other, each));
    if (differsIn(type) || (type < 0 && [one, other].some((cell) => Object.keys(cell[2]).some(differsIn)))) return "";
    return areKnown(markOf(one, type), markOf(other, type)) ? "alike" : "that could not be compared";
  }

  // What is the same for all operators of one profile. `left` says why they are left out.
  function view(profile, { version, type, columns, show, isCompared }) {
    if (version && version.domain !== data.domains[profile[0]]) return { left: "of other domains", answers: [] };
    const cells = columns.map((column) => cellOf(profile, version, column));
    const answers = cells.map((cell) => markOf(cell, type));
    let left = isCompared ? comparison(...cells, type) : "";
    if (!left && SHOWN[show] && !answers.some(SHOWN[show][0])) left = Object.values(SHOWN).find(([has]) => answers.some(has))[1];
    return { cells, answers, left };
  }

  // A name only chooses among the rows, so typing one does not work all this out again.
  let last = {};
  function answered(question, key) {
    if (last.key === key) return last;
    const [views, left] = [[], {}];
    const counts = question.columns.map(() => ({ runs: 0, yes: 0, converts: 0, partly: 0, earlier: 0, differs: 0, no: 0, invalid: 0, unknown: 0 }));
    for (const number of question.profiles) {
      const shown = (views[number] ??= view(data.profiles[number], question));
      if (shown.left) left[shown.left] = (left[shown.left] ?? 0) + 1;
      const untried = data.untried[data.domains[data.profiles[number][0]].name];
      shown.answers.forEach(({ kind, runs }, at) => {
        if (kind === "unknown" && untried.includes(question.columns[at])) return;
        counts[at][kind] += 1;
        counts[at].runs += runs;
      });
    }
    return (last = { key, views, left, counts });
  }

  // With a type or a version, only the operators that allow it count.
  function bar({ runs, yes, converts, partly, earlier, differs, no, invalid, unknown }, { type, version }) {
    const total = yes + converts + partly + earlier + differs + no + unknown + (type < 0 && !version ? invalid : 0);
    const text = !runs && unknown > no ? "not known" : `${runs} of ${total}${converts && !yes ? " convert" : ""}`;
    const element = make("span", { className: "opatlas-bar", title: `${unknown} of ${total} are not known` }, text);
    for (const [name, count] of Object.entries({ yes: yes + converts, partly: partly + earlier, no: differs + no })) {
      element.style.setProperty(`--${name}`, `${(100 * count) / (total || 1)}%`);
    }
    return element;
  }

  // One cell in each release that knows its device, oldest first.
  function history(row, column, { version, type }) {
    const profileIn = (release) => data.profiles[profiles.get(release)[places.get(row)]];
    const known = data.domains[profileIn("")[0]].releases[column] ?? [];
    return known.map((release) => [release, markOf(cellOf(profileIn(release), version, column), type)]);
  }

  function smallPrint(row, at, question, { cells, answers }) {
    const { kind, parts } = answers[at];
    const past = question.release || !["yes", "converts", "partly"].includes(kind) ? [] : history(row, question.columns[at], question);
    const start = past[past.findLastIndex(([, then]) => !["yes", "earlier", kind].includes(then.kind)) + 1];
    const words = [parts[3], start && `${start[0]}+`];
    if (question.isCompared && question.type < 0 && !differ(...answers)) {
      const own = typesOf(...cells).filter((type) => differ(...cells.map((cell) => markOf(cell, type))));
      const groups = Map.groupBy(own, (type) => markOf(cells[at], type).parts.slice(0, 2).join(" "));
      for (const [answer, types] of groups) {
        const names = types.map((type) => data.types[type]);
        words.push(`${answer} in ${names.slice(0, 6).join(", ")}${names.length > 6 ? ` and ${names.length - 6} more` : ""}`);
      }
    }
    return words.filter(Boolean).join(question.isCompared ? "\n" : ", ");
  }

  function explain(row, link, at, question, { cells, answers }) {
    const [column, { parts, note }] = [question.columns[at], answers[at]];
    const [domain, , steps] = data.profiles[question.profiles[places.get(row)]];
    const { word, versions: numbers } = data.domains[domain];
    const label = (answer) => answer.parts.slice(0, 3).join("\n");
    const types = Map.groupBy(typesOf(cells[at]), (type) => label(markOf(cells[at], type)));
    if (types.size && marks[cells[at][1]].kind !== "invalid") types.set(label(marks[cells[at][1]]), [-1]);
    const stages = steps.map(([since, all]) => [numbers[since], markOf(data.cells[all[column]], question.type)]);
    const turns = stages.filter(([, answer], step) => !step || label(answer) !== label(stages[step - 1][1]));
    const dated = ([release, then]) => chip(then.parts, release);
    return {
      title: `${link.textContent} on ${data.devices[column]}: ${answers[at].kind === "earlier" ? `earlier ${word}s only` : parts[1]}.`,
      sentence: [note, " ", make("a", { href: link.href }, "Its page has the details.")],
      terms: {
        Types: [...types].map(([answer, all]) => [mark(answer.split("\n")), " ", ...codes(all.map((type) => data.types[type] ?? opatlas.cells.OTHERS))]),
        [`${capital(word)}s`]: strip(turns.map(([since, answer], step) => chip(answer.parts, range(since, turns[step + 1]?.[0])))),
        Releases: strip(history(row, column, question).map(dated)),
      },
    };
  }

  function update({ name, ...chosen }) {
    const other = chosen.differs && data.devices.find((device) => device !== chosen.differs);
    const named = [chosen.device || other, chosen.differs].filter(Boolean);
    const devices = named.length ? [...new Set(named)] : data.devices;
    const question = {
      ...chosen,
      version: versions.get(chosen.version),
      type: data.types.indexOf(chosen.type),
      columns: devices.map((device) => data.devices.indexOf(device)),
      profiles: profiles.get(chosen.release ?? ""),
      isCompared: named.length > 1 && devices.length > 1,
    };
    const { views, left, counts } = answered(question, JSON.stringify(chosen));
    const viewOf = (row) => views[question.profiles[places.get(row)]];
    const kept = rows.length - Object.values(left).reduce((sum, count) => sum + count, 0);
    const matches = find(name, (row) => !viewOf(row).left);
    paged.show(matches, (row) => {
      const label = make("th", { scope: "row" }, ...row.cells[0].cloneNode(true).childNodes);
      const [link, shown] = [label.querySelector("a"), viewOf(row)];
      if (question.version) link.search = `version=${question.version.number}`;
      const cell = ({ parts }, at) =>
        grid.cell([...parts.slice(0, 3), smallPrint(row, at, question, shown)], () => explain(row, link, at, question, shown));
      return make("tr", {}, label, ...shown.answers.map(cell));
    });
    grid.box.classList.toggle("opatlas-compared", question.isCompared);
    grid.show(make("span", {}, "Operator", make("small", {}, "How many run. Grey is not known.")), devices, (at) => bar(counts[at], question));
    const difference = question.isCompared ? ` differ between ${devices.join(" and ")}` : "";
    const newest = versioned.length && !question.version ? `, at each device's newest ${word.toLowerCase()}` : "";
    const omitted = Object.entries({ ...left, "with other names": kept - matches.length }).filter(([, count]) => count);
    status.textContent = `${matches.length} of ${rows.length} operators${difference}${chosen.release ? ` in release ${chosen.release}` : ""}${newest}.`;
    if (omitted.length) status.append(` Left out: ${omitted.map(([why, count]) => `${count} ${why}`).join(", ")}.`);
    if (releases.length && !chosen.release) status.append(" A number in a cell is the release since which it is known to run.");
  }

  const FAMILIES = { Sequences: /^seq\(/, Optionals: /^optional\(/, "Other containers": /\(/, "Floating point": /^b?float/, Integers: /^u?int/, Others: /./ };
  const families = Map.groupBy(data.types, (type) => Object.keys(FAMILIES).find((family) => FAMILIES[family].test(type)) ?? "Others");
  const choice = (title, none, values) => values.length > 0 && { title, options: [[none, ""], ...values] };
  const word = versioned[0]?.word === "opset" ? "Opset" : "Version";
  const versionsOf = (domain) => [...versions].filter(([, one]) => one.domain === domain).map(([key]) => key);
  const controls = opatlas.controls(
    {
      name: { title: "Find an operator", placeholder: "Name" },
      device: choice("Device", "All", data.devices),
      differs: data.devices.length > 1 && choice("Differs from", "None", data.devices),
      type: choice("Type", "Any", [...families].map(([label, options]) => ({ label, options }))),
      version: choice(word, "Newest", versioned.map((domain) => ({ label: domain.name || word, options: versionsOf(domain) }))),
      release: choice("Release", "Newest", releases.map(([name]) => name)),
      show: choice("Show", "All", Object.keys(SHOWN)),
    },
    update,
  );
  const status = make("p", { className: "opatlas-status", role: "status" });
  const paged = opatlas.pagedRows(isWide ? 20 : 30);
  grid.element.append(paged.body);
  root.addEventListener("click", ({ target }) => target === paged.button && grid.close(), true); // a note is no row
  paged.button.addEventListener("click", grid.refresh);
  root.append(controls.element, status, legend, grid.box, paged.button);
  controls.fields.name.addEventListener("keydown", paged.openFirst);
  status.append(controls.restore(new URLSearchParams(location.search)));
});
