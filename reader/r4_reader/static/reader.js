// Every page works without these modules. They add what only a browser knows, and save page loads.
import "./actions.js";
import "./attention.js";
import "./keys.js";

// A picture that fails to load leaves no hole.
const hide = (picture) => picture.toggleAttribute("data-broken", true);
for (const picture of document.images) if (picture.complete && picture.currentSrc && !picture.naturalWidth) hide(picture);
document.addEventListener("error", ({ target }) => target instanceof HTMLImageElement && hide(target), { capture: true });

document.addEventListener("click", (event) => {
  // Going back, unlike loading the list anew, keeps its order and the place in it.
  if (event.target.closest("[data-back]") && history.length > 1 && document.referrer.startsWith(`${location.origin}/`)) {
    event.preventDefault();
    history.back();
  }
  // To follow the link would add a step to the history, which Back would then have to take.
  if (event.target.closest(".skip")) {
    event.preventDefault();
    document.getElementById("main").focus();
  }
});

// In a long tree of feeds, the chosen one would be out of sight, and so would the next.
const tree = document.querySelector(".frame > .shelves");
const chosen = tree?.querySelector("[aria-current]")?.getBoundingClientRect();
if (chosen?.bottom > innerHeight * 0.8) tree.scrollTop += chosen.top - innerHeight / 2;

document.addEventListener("focusin", ({ target }) => target.matches("input[readonly]") && target.select());
