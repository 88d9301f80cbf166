// Sends the forms marked data-in-place without leaving the page, then shows the page as the server has it.
import { refresh } from "./page.js";

const toast = document.getElementById("toast");
// Only the latest act can be undone by key: an earlier one may be long out of sight.
let undoKey = document.querySelector("#notice [name=key]")?.value;
// One at a time, or an earlier act's page could arrive after a later one's.
let queue = Promise.resolve();
const inTurn = (work) => (queue = queue.then(work).catch(reportError));

export const undoLast = () => inTurn(() => (undoKey ? undo() : announce({ message: "Nothing to undo." })));

const undo = () => send("/undo", new URLSearchParams({ key: undoKey, csrf: document.body.dataset.csrf }));

async function send(path, body, form, isPlain) {
  const request = { method: "POST", body, headers: { Accept: "application/json" }, keepalive: true };
  const reply = await fetch(path, request).catch(() => null);
  if (reply?.redirected) return location.assign(reply.url);
  const answer = await reply?.json().catch(() => null);
  if (!reply?.ok || !answer || answer.problem) {
    return announce({ message: answer?.message ?? "That was not saved. Check the connection and try again.", problem: true });
  }
  undoKey = answer.undo;
  document.getElementById("notice")?.toggleAttribute("inert", true);
  form?.reset();
  form?.querySelector(".menu[open]")?.removeAttribute("open");
  const entry = form?.closest(".entry");
  await refresh().catch(() => {});
  if (document.activeElement === document.body) entry?.focus({ preventScroll: true });
  announce(answer, isPlain);
}

// It stays until the next act, or until it is closed.
function announce({ message, undo, problem }, isPlain) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  if (isPlain) return toast.replaceChildren(make("span", { className: "unseen", textContent: message }));
  const notice = make("div", { className: problem ? "notice problem" : "notice" });
  notice.append(make("span", { textContent: message }));
  if (undo) notice.append(make("button", { textContent: "Undo", onclick: undoLast }));
  notice.append(make("button", { className: "quiet", textContent: "×", ariaLabel: "Close", onclick: () => notice.remove() }));
  toast.replaceChildren(notice);
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  // Looking up pasted addresses takes a while.
  if (form.enctype === "multipart/form-data") form.ariaBusy = true;
  if (!form.hasAttribute("data-in-place")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  // Not form.action, which a field of that name hides.
  const path = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, submitter));
  const isPlain = submitter?.hasAttribute("data-plain");
  inTurn(() => send(path, body, form, isPlain).finally(() => (form.ariaBusy = null)));
});

// The second click of a double click would meet whatever the first has put under the pointer.
function dropSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("form[method=post] button, #toast button, .entry a")) return;
  event.preventDefault();
  event.stopPropagation();
}
document.addEventListener("click", dropSecondClick, { capture: true });

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(event.target)) menu.open = false;
});
