// Star, less like this, mute and undo, in place.
const toast = document.getElementById("toast");
const undoable = [];
let toastTimer;

export function undoLast() {
  if (undoable.length) undoable.at(-1)();
  else document.querySelector("form[action='/undo']")?.requestSubmit();
}

async function send(path, fields) {
  const body = new URLSearchParams({ ...fields, csrf: document.body.dataset.csrf });
  const request = { method: "POST", body, headers: { Accept: "application/json" }, keepalive: true };
  const reply = await fetch(path, request).catch(() => null);
  const answer = await reply?.json().catch(() => null);
  if (reply?.ok && answer) return answer;
  const problem = notice(answer?.message ?? "That was not saved. Check the connection and try again.");
  problem.classList.add("problem");
  announce(problem);
  return null;
}

function notice(message) {
  return Object.assign(document.createElement("div"), { className: "notice", textContent: message });
}

function announce(element) {
  toast.replaceChildren(element);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), 10000);
}

// A mute also takes from the list the other entries that it covers.
function alsoMuted(entry, action) {
  if (!action.startsWith("mute_") || !entry) return [];
  const covers =
    action === "mute_feed"
      ? (other) => other.dataset.feed === entry.dataset.feed
      : (other) => `.${other.dataset.site}`.endsWith(`.${entry.dataset.site}`);
  const listed = document.querySelectorAll("[data-visit] .entry:not([hidden], .dismissed)");
  return [...listed].filter((other) => other !== entry && covers(other));
}

async function act(form, button) {
  const action = button.value;
  const answer = await send("/act", { action, id: form.elements.namedItem("id").value });
  if (!answer) return;

  const isStar = button.hasAttribute("aria-pressed");
  const dismissed = action === "less" || action.startsWith("mute_") ? form.closest(".entry") : null;
  const covered = alsoMuted(dismissed, action);
  const said = notice(answer.message);
  const show = (done) => {
    if (isStar) {
      const starred = done === (action === "star");
      button.value = starred ? "unstar" : "star";
      button.setAttribute("aria-pressed", starred);
    } else if (dismissed) {
      for (const other of covered) other.hidden = done;
      dismissed.classList.toggle("dismissed", done);
      dismissed.focus({ preventScroll: true });
    } else {
      button.disabled = done;
    }
  };
  const undo = async () => {
    if (!undoable.includes(undo)) return;
    undoable.splice(undoable.indexOf(undo), 1);
    if (!(await send("/undo", { key: answer.undo }))) return undoable.unshift(undo);
    said.remove();
    show(false);
  };

  undoable.push(undo);
  said.append(Object.assign(document.createElement("button"), { textContent: "Undo", onclick: undo }));
  form.querySelector("details[open]")?.removeAttribute("open");
  show(true);
  if (dismissed) dismissed.append(Object.assign(said, { role: "status" }));
  else if (!isStar) announce(said);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  // Looking up pasted addresses takes a while.
  if (form.enctype === "multipart/form-data") form.ariaBusy = true;
  if (!form.matches(".actions")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  await act(form, event.submitter);
  form.ariaBusy = null;
});
addEventListener("pageshow", () => document.querySelectorAll("[aria-busy]").forEach((form) => (form.ariaBusy = null)));

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(event.target)) menu.open = false;
  event.target.closest("a.title")?.closest(".entry").classList.add("opened");
});
