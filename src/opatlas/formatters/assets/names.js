// Finds the rows of a list of operators by a name, as people, programs and errors spell it.
opatlas.names = (rows, summaryOf = () => "") =>
  opatlas.finder(rows.map((row) => ({ ...row.dataset, row, name: row.querySelector("code").textContent, summary: summaryOf(row) })));

opatlas.squash = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

// Each record has a name, a domain, aliases and a summary. Its `row` is what a search returns.
opatlas.finder = (records) => {
  const { squash } = opatlas;
  const operators = records.map(({ row, name, domain, aliases, summary }) => ({
    row,
    name,
    lower: name.toLowerCase(),
    squashed: squash(name),
    domain: domain.toLowerCase(),
    aliases: aliases?.toLowerCase().split(" ") ?? [],
    summary: summary.toLowerCase(),
  }));
  const domains = [...new Set(operators.map(({ domain }) => domain))].filter(Boolean);
  domains.sort((a, b) => b.length - a.length);

  // `torch.ops.aten.add` and `aten::add` name the domain `aten`, and `onnx::Conv` names `ai.onnx`.
  function qualified(text) {
    const marks = [...text.matchAll(/::|[:.]/g)].reverse();
    for (const { 0: mark, index } of marks) {
      const given = `.${text.slice(0, index).toLowerCase()}`;
      const fits = (domain) => given.endsWith(`.${domain}`) || (mark !== "." && domain.endsWith(given));
      const domain = domains.find(fits);
      if (domain) return [domain, text.slice(index + mark.length)];
    }
    return ["", text];
  }

  // Lower is better. Rows are in tier order, which breaks ties.
  function scorer(text) {
    const whole = text.trim().replace(/ ?\(\d*\)$/, "");
    const [domain, query] = qualified(whole);
    const lower = query.toLowerCase();
    const [alias, bare] = [whole.toLowerCase(), query.replace(/\.\w*$/, "")]; // `add` of `add.Tensor`
    const isDotted = alias.includes(".");
    const ending = `.${alias.replace(/^\w\./, "")}`; // `F.conv2d`
    const words = lower.split(/[^\p{L}\p{N}]+/u).filter(Boolean);
    const squashed = words.join("");
    return (operator) => {
      if (operator.aliases.includes(alias)) return 0;
      if (alias.startsWith("f.") && operator.aliases.some((name) => name.endsWith(`.functional${ending}`))) return 0;
      if (isDotted && operator.aliases.some((name) => name.endsWith(ending))) return 1;
      if (!domain || operator.domain === domain) {
        if (!query || operator.name === query) return 0;
        if (operator.lower === lower || operator.name === bare) return 1;
        if (!squashed) return operator.name.includes(query) ? 4 : null;
        if (operator.squashed === squashed || operator.domain + operator.squashed === squashed) return 2; // `ggml_soft_max`
        if (operator.squashed.startsWith(squashed)) return 3;
        if (words.every((word) => operator.squashed.includes(word))) return 4;
        const isFound = (word) => operator.squashed.includes(word) || operator.summary.includes(word);
        if (words.every(isFound)) return 5;
      }
      return operator.aliases.some((name) => (isDotted ? name.includes(alias) : name.endsWith(ending))) ? 4 : null;
    };
  }

  return (text, keeps) => {
    const score = scorer(text);
    const ranked = [[], [], [], [], [], []];
    for (const operator of operators) {
      if (keeps(operator.row)) ranked[score(operator)]?.push(operator.row);
    }
    return ranked.flat();
  };
};
