// The shortcuts that the help dialog lists.
import { undoLast } from "./actions.js";

const current = () => document.activeElement.closest(".entry") ?? document.querySelector(".story");
const press = (selector) => current()?.querySelector(selector)?.click();

function move(step) {
  const entries = [...document.querySelectorAll(".entry")];
  const index = entries.indexOf(document.activeElement.closest(".entry"));
  const next = index < 0 ? entries.find((entry) => entry.getBoundingClientRect().top >= 0) : entries[index + step];
  if (!next) return step > 0 && document.querySelector("a[rel=next]")?.click();
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
}

function search() {
  const field = document.querySelector("[type=search]");
  if (field) field.focus();
  else location.assign("/search");
}

const shortcuts = {
  j: () => move(1),
  k: () => move(-1),
  o: () => press("a.title"),
  s: () => press("[aria-pressed]"),
  r: () => press(".mark"),
  A: () => document.querySelector("[name=days]")?.click(),
  l: () => press("[value=less]"),
  m: () => press("[value=mute_feed]"),
  u: undoLast,
  v: () => document.querySelector("a.original")?.click(),
  b: () => document.querySelector("[data-back]")?.click(),
  "/": search,
  "?": () => document.getElementById("help")?.showModal(),
};
document.querySelectorAll(".side nav a").forEach((link, index) => (shortcuts[index + 1] = () => link.click()));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches("[type=search]")) {
    event.preventDefault();
    return event.target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
  const shortcut = shortcuts[event.key === "Enter" && event.target.matches(".entry") ? "o" : event.key];
  if (!shortcut || !document.getElementById("help")) return;
  event.preventDefault();
  shortcut();
});
