// The filter of the front page and the tier pages. It reads the operators from the page's tables.
opatlas.widget("filter", (root) => {
  const { make } = opatlas;
  const isList = (element) => element?.querySelector("table.opatlas-operators");
  const isPart = (element) => isList(element) || (element?.matches("h2") && isList(element.nextElementSibling));
  const lists = make("div", { className: "opatlas-lists" });
  const legend = root.nextElementSibling?.matches(".opatlas-key") ? [root.nextElementSibling] : [];
  const status = make("p", { className: "opatlas-status", role: "status" });
  const caption = make("div", { className: "opatlas-picker" }, status, ...legend);
  while (isPart(root.nextElementSibling)) lists.append(root.nextElementSibling);
  root.after(lists);
  const rows = [...lists.querySelectorAll("tbody > tr")];
  const find = opatlas.names(rows, (row) => (row.cells[1]?.firstElementChild ? "" : (row.cells[1]?.textContent ?? "")));
  const facets = new Map(
    rows.map((row) => {
      const { tier, domain, devices } = row.dataset;
      return [row, { tier: [tier], domain: [domain], device: devices.split("|").map(decodeURIComponent) }];
    }),
  );

  function facet(key, title, least) {
    const values = [...new Set([...facets.values()].flatMap((of) => of[key]))].filter(Boolean);
    if (key !== "tier") values.sort();
    return values.length >= least && { title, options: [["All", ""], ...values] };
  }

  // Each list has its own columns and its own usual domain. The matches get the columns of all.
  const titlesOf = (table) => [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  const titles = [...new Set([...lists.querySelectorAll("table")].flatMap((table) => titlesOf(table).slice(1)))];
  titles.sort((a, b) => (b === "Summary") - (a === "Summary"));
  const hasDomains = new Set(rows.map((row) => row.dataset.domain)).size > 1;
  function match(row) {
    const own = titlesOf(row.closest("table"));
    const [name, ...cells] = row.cloneNode(true).cells;
    const { domain } = row.dataset;
    if (hasDomains && own[0].endsWith(` ${domain}`)) name.append(" ", make("span", { className: "opatlas-badge" }, domain));
    return make("tr", {}, name, ...titles.map((title) => cells[own.indexOf(title) - 1] ?? make("td")));
  }

  const paged = opatlas.pagedRows(30);
  const head = make("thead", {}, make("tr", {}, ...["Operator", ...titles].map((title) => make("th", {}, title))));
  const table = make("table", { className: "opatlas-operators" }, head, paged.body);
  const results = make("div", { className: "opatlas-table opatlas-results" }, table, paged.button);
  const controls = opatlas.controls(
    {
      name: { title: "Find an operator", placeholder: "Name or summary" },
      tier: facet("tier", "Tier", 2),
      domain: facet("domain", "Domain", 2),
      device: facet("device", "Runs on", 1),
    },
    ({ name, ...rest }) => {
      const chosen = Object.entries(rest).filter(([, value]) => value);
      const keeps = (row) => chosen.every(([key, value]) => facets.get(row)[key].includes(value));
      const isActive = Boolean(name.trim() || chosen.length);
      const matches = isActive ? find(name, keeps) : [];
      paged.show(matches, match);
      results.hidden = !matches.length;
      lists.hidden = isActive;
      status.textContent = isActive ? `${matches.length} of ${rows.length} operators` : "";
    },
  );
  root.append(controls.element, caption, results);

  // The table of contents points into the full lists.
  function clearForJump(event) {
    if (!root.isConnected) return document.removeEventListener("click", clearForJump, true);
    const link = event.target.closest("a[href]");
    const target = link?.hash && link.pathname === location.pathname && document.getElementById(link.hash.slice(1));
    if (target && lists.contains(target)) {
      controls.restore(new URLSearchParams());
      controls.remember();
    }
  }

  controls.fields.name.addEventListener("keydown", paged.openFirst);
  document.addEventListener("click", clearForJump, true);
  status.append(controls.restore(new URLSearchParams(location.search)));
});
