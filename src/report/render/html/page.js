"use strict";
// The page reads well without this. It adds the filter, and opens what is printed or linked to.
const findings = [...document.querySelectorAll(".finding")];
const filter = document.getElementById("filter");
const texts = new Map();

function textOf(finding) {
  if (!texts.has(finding)) {
    const parts = [...finding.querySelectorAll(":scope > summary, .facts dd, h4, .said, .stack")];
    texts.set(finding, parts.map((part) => part.textContent).join(" ").toLowerCase());
  }
  return texts.get(finding);
}

function applyFilter() {
  const words = filter.querySelector("[type=search]").value.toLowerCase().match(/\S+/g) ?? [];
  const severities = [...filter.querySelectorAll(":checked")].map((box) => box.name);
  let shown = 0;
  for (const finding of findings) {
    const fits =
      severities.some((severity) => finding.classList.contains(severity)) &&
      words.every((word) => textOf(finding).includes(word));
    finding.hidden = !fits;
    shown += fits;
  }
  document.getElementById("shown").textContent =
    shown < findings.length ? `${shown} of ${findings.length} findings are shown.` : "";
}

function showTarget() {
  const target = findings.find((finding) => `#${finding.id}` === location.hash);
  if (target) {
    target.hidden = false;
    target.open = true;
    target.scrollIntoView();
  }
}

if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", applyFilter);
  for (const button of filter.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      for (const finding of findings) finding.open = button.name === "open" && !finding.hidden;
    });
  }
  addEventListener("hashchange", showTarget);
  applyFilter();
  showTarget();
}

// A long list is printed as it stands.
const MOST_OPENED_FOR_PRINT = 100;
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll(":is(.finding, .card):not([open], [hidden])");
  if (closed.length > MOST_OPENED_FOR_PRINT) return;
  const setOpen = (open) => closed.forEach((each) => (each.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});
