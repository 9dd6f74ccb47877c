// Material's search splits a query only at spaces and colons. It is handed a name without the
// version or the overload that an error message adds (`Conv(11)`, `aten::add.Tensor`), and with its
// domain as the index spells it. `F` stands for a module named `functional`.
addEventListener("focusin", ({ target }) => {
  if (!target.matches?.(".md-search__input") || Object.hasOwn(target, "value")) return;
  const { get, set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  const operatorNamed = opatlas.indexedNames();
  const plain = (text) =>
    (operatorNamed(text) ?? text)
      .replace(/^(\S+)\(\d*\)$/, "$1")
      .replace(/^\w+\.ops\.(\w+)\.(\w+)\S*$/, "$1::$2")
      .replace(/^([\w.]+)::?(\w+)(\.\w*)?$/, "$1.$2 $2")
      .replace(/^F\.(\w+)$/i, "*.functional.$1 *.$1")
      .replace(/^\w+(\.\w+)+$/, "*$&"); // `linalg.eigh` is the end of a Python name
  Object.defineProperty(target, "value", { get: () => plain(get.call(target)), set });
});

// Only the index can tell that "soft max" means Softmax, and `ggml.softmax` means SOFT_MAX.
opatlas.indexedNames = ((script) => () => {
  const [exact, loose] = [new Set(), new Map()];
  function add({ title, text }) {
    const [isOperator, domain] = /(?:\(([\w.]+)\) )?<sub><sup>/.exec(text) ?? [];
    for (const name of isOperator ? [title, ...(domain ? [`${domain}.${title}`] : [])] : []) {
      const [key, query] = [opatlas.squash(name), name.replace(/\.(\w+)$/, "::$1")];
      exact.add(name.toLowerCase());
      if (!(loose.get(key)?.length <= query.length)) loose.set(key, query); // `add`, and not `add_`
    }
  }
  if (location.protocol !== "file:") {
    const index = fetch(new URL("../search/search_index.json", script.src));
    index.then((answer) => answer.json()).then(({ docs }) => docs.forEach(add)).catch(() => {});
  }
  const isLoose = (text) => /^[a-z\d]+([ ._][a-z\d]+)+$/i.test(text) && !exact.has(text.toLowerCase());
  return (text) => (isLoose(text) ? loose.get(opatlas.squash(text)) : undefined);
})(document.currentScript);

// Zensical's search takes no weights. The operators that the filter would find are therefore put
// before its worker's own results. Messages of any other shape pass unchanged.
if (document.querySelector("meta[name='generator'][content^='zensical']")) {
  const MOST = 6;
  const SPELLINGS = /\s*<sub><sup>— (.*) · #(\d+)<\/sup><\/sub>/;
  const plain = (html) => new DOMParser().parseFromString(html, "text/html").body.textContent;
  const decoded = (html) => (html.includes("&") ? plain(html) : html);
  function finderOf(items) {
    const records = items.flatMap((item, row) => {
      const [hidden, spellings, rank] = SPELLINGS.exec(item.text) ?? [];
      if (!hidden) return [];
      item.text = item.text.replace(hidden, ""); // the page shows this copy, and the worker has its own
      const [name, names] = [decoded(item.title), decoded(spellings).split(" · ").slice(0, -1)];
      const domain = item.text.endsWith(")") && names.at(-1)?.endsWith(`.${name}`) ? names.pop().slice(0, -name.length - 1) : "";
      return { row, name, domain, rank, aliases: names.filter((one) => one.includes(".")).join(" "), summary: "" };
    });
    return opatlas.finder(records.sort((a, b) => a.rank - b.rank));
  }

  window.Worker = class extends Worker {
    #find;
    #asked = [];
    constructor(...options) {
      super(...options);
      this.addEventListener("message", ({ data: message }) => {
        if (!this.#find || message?.type !== 3 || !message.data?.pagination) return;
        const { items, pagination } = message.data;
        const first = this.#asked.shift() ?? [];
        const own = first.map((id) => items.find((item) => item.id === id) ?? { id, matches: [] });
        message.data.items = [...(pagination.prev ? [] : own), ...items.filter(({ id }) => !first.includes(id))];
        pagination.total = Math.max(pagination.total, message.data.items.length);
      });
    }

    postMessage(...parts) {
      super.postMessage(...parts);
      const { type, data } = parts[0] ?? {};
      if (type === 0 && Array.isArray(data?.items)) this.#find = finderOf(data.items);
      if (type !== 2 || !this.#find) return;
      const isPlain = typeof data?.input === "string" && data.input.trim() && !data.filter?.input?.data?.operands?.length;
      this.#asked.push(isPlain ? this.#find(data.input, () => true).slice(0, MOST) : []);
    }
  };
}
