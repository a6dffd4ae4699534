// The asset and model switches. A chart is drawn only once it is near the screen.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const panels = all(".asset");
const nearScreen = new Set();
let panel = panels[0];
let chosenModel = null;

const shownModel = () => chosenModel ?? panel?.dataset.firstModel;

function draw(figure) {
  const state = JSON.stringify([shownModel(), figure.clientWidth]);
  if (figure.drawnFor === state || !figure.clientWidth) return;
  figure.drawnFor = state;
  drawChart(figure, shownModel());
}

function refresh() {
  const model = shownModel();
  for (const other of panels) other.hidden = other !== panel;
  for (const button of all("[data-open]")) button.ariaPressed = button.dataset.open === panel.id;
  for (const button of all("[data-choose]")) button.ariaPressed = button.dataset.choose === model;
  for (const block of all("[data-model]")) block.hidden = block.dataset.model !== model;
  nearScreen.forEach(draw);
}

function followLink() {
  const target = panels.find(({ id }) => `#${id}` === location.hash);
  panel = target ?? panel;
  refresh();
  target?.closest("#assets").scrollIntoView();
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) nearScreen[isIntersecting ? "add" : "delete"](target);
  nearScreen.forEach(draw);
}, { rootMargin: "600px" });
all(".chart").forEach((figure) => watcher.observe(figure));

document.addEventListener("click", ({ target }) => {
  const { open, choose } = target.dataset;
  if (open === undefined && choose === undefined) return;
  chosenModel = choose ?? chosenModel;
  if (open !== undefined) {
    panel = document.getElementById(open);
    history.replaceState(null, "", `#${open}`);
  }
  refresh();
});
// A link to the address that the page already has changes no hash.
for (const link of all('a[href^="#"]')) link.addEventListener("click", () => setTimeout(followLink));
addEventListener("hashchange", followLink);
addEventListener("resize", refresh);
addEventListener("beforeprint", () => all(".chart").forEach(draw));
followLink();
