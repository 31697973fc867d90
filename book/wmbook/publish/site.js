// The site's own behaviour, on top of the theme's.

// A browser will not download a file from disk, but will run a script from there. Each source has one.
function saveSourceFromDisk(event) {
  const link = event.target.closest("a[href]");
  if (link?.protocol != "file:" || !link.pathname.includes("/_sources/")) return;
  event.preventDefault();
  window.wmSave = (text) => {
    const saver = document.createElement("a");
    saver.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    saver.download = link.pathname.split("/").pop();
    saver.click();
  };
  const script = document.createElement("script");
  script.src = link.href + ".js";
  document.head.append(script);
}
document.addEventListener("click", saveSourceFromDisk);

// A phone's drawer closes when one of its links is followed, and stays closed after Back.
function closeDrawers() {
  document.querySelectorAll("input.sidebar-toggle").forEach((drawer) => (drawer.checked = false));
}
document.addEventListener("click", (event) => {
  if (event.target.closest(":is(.bd-sidebar-primary, .bd-sidebar-secondary) a[href]")) closeDrawers();
});
addEventListener("pageshow", () => setTimeout(closeDrawers));

// Paper is white, so a page prints in the light theme. Browsers differ in which event they send.
let themeOnScreen = null;
function setPrinting(printing) {
  const page = document.documentElement.dataset;
  if (printing) {
    themeOnScreen ??= page.theme;
    page.theme = "light";
  } else if (themeOnScreen) {
    page.theme = themeOnScreen;
    themeOnScreen = null;
  }
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", (media) => setPrinting(media.matches));

// Sphinx calls this on each result of a search, for its score. We also improve its name and link.
function refineResult(result) {
  const [page, title, anchor, description, score] = result;
  if (!anchor) {
    const query = new URLSearchParams(location.search).get("q");
    result[2] = "?" + new URLSearchParams({ find: query });
  } else if (!description && !title.includes(" > ")) {
    // An entry of the index has only its page's title. Named in full, it replaces its heading's hit.
    const { alltitles, docnames } = Search._index;
    const isHere = ([number, id]) => docnames[number] == page && "#" + id == anchor;
    const heading = Object.keys(alltitles).find((name) => alltitles[name].some(isHere));
    if (heading && heading != title) result[1] = `${title} > ${heading}`;
  }
  return score;
}

// A result opens at the first passage with the whole query, or else with the most of its words.
function scrollToPassage(query) {
  const stemmer = new Stemmer();
  const phrase = query.toLowerCase().trim();
  // The stem of "entropy" is "entropi", which the word itself does not contain.
  const stems = splitQuery(phrase).map((word) => stemmer.stemWord(word).replace(/(?<=..)i$/, ""));
  const merit = (passage) => {
    const text = passage.textContent.toLowerCase().replace(/\s+/g, " ");
    const found = text.includes(phrase) ? stems.length + 1 : stems.filter((x) => text.includes(x)).length;
    const folded = passage.closest("details:not([open])");
    return folded ? found - 0.5 : found;
  };
  const kinds = "h1, h2, h3, p:not(.wm-run), li, dt, tr, pre, figcaption";
  const passages = [...document.querySelectorAll(`article :is(${kinds})`)];
  const merits = passages.map(merit);
  const best = Math.max(...merits);
  if (best <= 0) return;
  const passage = passages[merits.indexOf(best)];
  for (let fold = passage.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  passage.classList.add("wm-found");
  passage.scrollIntoView({ block: "center", behavior: "instant" });
}

// On the document, this comes before Sphinx begins its search.
document.addEventListener("DOMContentLoaded", () => {
  Scorer.score = refineResult;
  // The theme leaves the book's title and the search button outside every landmark.
  Object.assign(document.querySelector(".bd-sidebar-primary"), { role: "region", ariaLabel: "The book" });
});

addEventListener("load", () => {
  const query = new URLSearchParams(location.search).get("find");
  const [visit] = performance.getEntriesByType("navigation");
  // After Back or a reload, the browser returns to where the reader was.
  if (query && !location.hash && visit.type == "navigate") scrollToPassage(query);
});
