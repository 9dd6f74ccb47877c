// The filter of the front page and the tier pages. It reads the operators from the page's tables.
opatlas.widget("filter", (root) => {
  const PAGE_SIZE = 50;
  const squash = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");
  const make = (tag, properties = {}, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };

  const lists = make("div", { className: "opatlas-lists" });
  while (root.nextElementSibling?.matches("h2, .opatlas-table")) lists.append(root.nextElementSibling);
  root.after(lists);
  const operators = [...lists.querySelectorAll("tbody > tr")].map((row) => {
    const name = row.querySelector("code").textContent;
    return {
      row,
      name,
      squashed: squash(name),
      summary: row.cells[1].textContent.toLowerCase(),
      tier: [row.dataset.tier],
      domain: [row.dataset.domain],
      device: row.cells[2].textContent.split(", "),
    };
  });

  // Lower is better. Rows are in tier order, which breaks ties.
  function score(operator, query, squashed, words) {
    if (!query || operator.name === query) return 0;
    if (operator.name.toLowerCase() === query.toLowerCase()) return 1;
    if (!squashed) return operator.name.includes(query) ? 4 : null;
    if (operator.squashed === squashed) return 2;
    if (operator.squashed.startsWith(squashed)) return 3;
    if (words.every((word) => operator.squashed.includes(word))) return 4;
    const found = (word) => operator.squashed.includes(word) || operator.summary.includes(word);
    return words.every(found) ? 5 : null;
  }

  const fields = { name: make("input", { type: "search", placeholder: "Name or summary" }) };
  for (const facet of ["tier", "domain", "device"]) {
    const values = [...new Set(operators.flatMap((operator) => operator[facet]))].filter(Boolean);
    if (facet !== "tier") values.sort();
    if (values.length > (facet === "device" ? 0 : 1)) {
      const options = values.map((value) => new Option(value, value));
      fields[facet] = make("select", {}, new Option("All", ""), ...options);
    }
  }
  const titles = { name: "Find an operator", tier: "Tier", domain: "Domain", device: "Has a kernel for" };
  const labels = Object.entries(fields).map(([key, field]) => make("label", {}, titles[key], field));
  const status = make("p", { className: "opatlas-status", role: "status" });
  const body = make("tbody");
  const head = lists.querySelector("thead").cloneNode(true);
  const table = make("table", { className: "opatlas-operators" }, head, body);
  const more = make("button", { type: "button", className: "opatlas-button" }, "Show more");
  const results = make("div", { className: "opatlas-table opatlas-results", hidden: true }, table, more);
  root.append(make("div", { className: "opatlas-controls" }, ...labels), status, results);

  let matches = [];
  function showMore() {
    const next = matches.slice(body.rows.length, Math.max(PAGE_SIZE, body.rows.length * 2));
    body.append(...next.map((operator) => operator.row.cloneNode(true)));
    more.hidden = body.rows.length === matches.length;
  }

  function update() {
    const query = fields.name.value.trim();
    const facets = Object.keys(fields).filter((key) => key !== "name" && fields[key].value);
    const active = Boolean(query || facets.length);
    const words = query.toLowerCase().split(/[^\p{L}\p{N}]+/u).filter(Boolean);
    const squashed = words.join("");
    const ranked = [[], [], [], [], [], []];
    for (const operator of active ? operators : []) {
      if (facets.every((key) => operator[key].includes(fields[key].value))) {
        ranked[score(operator, query, squashed, words)]?.push(operator);
      }
    }
    matches = ranked.flat();
    body.replaceChildren();
    showMore();
    results.hidden = !matches.length;
    lists.classList.toggle("opatlas-filtered", active);
    status.textContent = active ? `${matches.length} of ${operators.length} operators` : "";
  }

  root.addEventListener("input", update);
  more.addEventListener("click", showMore);
  fields.name.addEventListener("keydown", (event) => {
    if (event.key === "Enter") body.querySelector("a")?.click();
  });
  // The table of contents points into the full lists.
  addEventListener("hashchange", () => {
    for (const field of Object.values(fields)) field.value = "";
    update();
  });
});
