// Remembers how a reader left a list, so that Back and the site's own links return to it as it was.
opatlas.places = (() => {
  const LISTS = ".opatlas-widget:is([data-widget='filter'], [data-widget='support'])";
  const key = ({ pathname }) => `opatlas:${pathname.replace(/index\.html$/, "")}`;
  function stored(address) {
    try {
      return JSON.parse(sessionStorage.getItem(key(address)));
    } catch {} // storage may be switched off
  }

  function leave(link) {
    const list = document.querySelector(LISTS);
    if (!list) return;
    const place = { search: location.search, rows: list.querySelectorAll("tbody > tr").length };
    if (link?.closest("td, th")) Object.assign(place, { link: link.href, top: link.getBoundingClientRect().top });
    try {
      sessionStorage.setItem(key(location), JSON.stringify(place));
    } catch {}
    return place;
  }

  let left; // the address at which a click has already recorded the place
  addEventListener("pagehide", () => left === location.href || leave());
  addEventListener("click", ({ target }) => {
    const link = target.closest?.("a[href]");
    if (link?.origin !== location.origin || key(link) === key(location)) return;
    left = leave(link) && location.href;
    if (!link.hash && (!link.search || "restored" in link.dataset) && stored(link)) {
      link.search = stored(link).search;
      link.dataset.restored = "";
    }
  }, true);

  const here = () => (stored(location)?.search === location.search ? stored(location) : {});
  return {
    rows: () => here().rows ?? 0,
    // A long list only estimates its height, so the browser cannot find the place by itself.
    anchor() {
      const { link, top } = here();
      const links = link ? [...document.querySelectorAll(":is(td, th) a")] : [];
      const element = links.find((one) => one.href === link && one.getClientRects().length);
      return element && { element, top };
    },
  };
})();
