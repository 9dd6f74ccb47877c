// A row of fields whose values are kept in the address, so that Back, a reload and a link keep them.
opatlas.controls = (specs, update) => {
  const { make } = opatlas;
  const fields = {};
  const labels = [];
  const option = (one) =>
    one.label ? make("optgroup", { label: one.label }, ...one.options.map(option))
    : Array.isArray(one) ? new Option(...one) : new Option(one, one);
  for (const [key, spec] of Object.entries(specs)) {
    if (!spec) continue;
    const options = spec.options?.map(option);
    fields[key] = options
      ? make("select", {}, ...options)
      : make("input", { type: spec.title ? "search" : "hidden", placeholder: spec.placeholder, spellcheck: false });
    labels.push(spec.title ? make("label", {}, spec.title, fields[key]) : fields[key]);
  }
  const element = make("div", { className: "opatlas-controls" }, ...labels);
  const initial = (key) => specs[key].initial ?? "";
  const values = () => Object.fromEntries(Object.entries(fields).map(([key, { value }]) => [key, value]));

  function remember() {
    const url = new URL(location);
    for (const [key, { value }] of Object.entries(fields)) {
      if (value === initial(key) && !url.searchParams.has(key)) continue;
      if (value) url.searchParams.set(key, value);
      else url.searchParams.delete(key);
    }
    try {
      history.replaceState(history.state, "", url);
    } catch {} // Safari refuses after a hundred changes in a few seconds
  }

  // Gives what was asked for and is not among the options.
  function restore(parameters) {
    const ignored = [];
    for (const [key, field] of Object.entries(fields)) {
      const asked = parameters.get(key);
      const wanted = asked === null ? initial(key) : asked;
      const options = [...(field.options ?? [])].map(({ value }) => value);
      const known = options.find((value) => value === wanted)
        ?? options.find((value) => value.toLowerCase() === wanted.toLowerCase());
      field.value = field.options ? (known ?? initial(key)) : wanted;
      if (field.options && known === undefined) ignored.push(`${key} ${asked}`);
    }
    update(values());
    return ignored.length ? ` Nothing is known of ${ignored.join(" or ")}, so that is ignored.` : "";
  }

  element.addEventListener("input", () => {
    remember();
    update(values());
  });
  return { element, fields, remember, restore };
};

// A table's body that holds the first rows of a long list, and a button for more.
opatlas.pagedRows = (pageSize) => {
  const { make } = opatlas;
  const body = make("tbody");
  const button = make("button", { type: "button", className: "opatlas-button" }, "Show more");
  let [items, render] = [[], null];
  function showMore(least = 0) {
    const next = items.slice(body.rows.length, Math.max(pageSize, body.rows.length * 2, least)).map(render);
    body.append(...next);
    button.hidden = body.rows.length === items.length;
    return next[0];
  }
  button.addEventListener("click", () => showMore().querySelector("a").focus());
  function show(all, renderOne) {
    [items, render] = [all, renderOne];
    body.replaceChildren();
    showMore(opatlas.places.rows());
  }
  const openFirst = (event) => event.key === "Enter" && !event.isComposing && body.querySelector("a")?.click();
  return { body, button, show, openFirst };
};
