// A browser will not download a file from disk, but will run a script from there. Each source has one.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (link?.closest(".bd-sidebar-primary, .bd-sidebar-secondary")) {
    document.querySelectorAll("input.sidebar-toggle").forEach((drawer) => (drawer.checked = false));
  }
  if (link?.protocol != "file:" || !link.pathname.includes("/_sources/")) return;
  event.preventDefault();
  window.wmSave = (text) => {
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: link.pathname.split("/").pop() }).click();
  };
  document.head.append(Object.assign(document.createElement("script"), { src: link.href + ".js" }));
});

// After Back, a browser would open a phone's drawer again.
addEventListener("pageshow", () =>
  setTimeout(() => document.querySelectorAll("input.sidebar-toggle").forEach((drawer) => (drawer.checked = false))),
);
