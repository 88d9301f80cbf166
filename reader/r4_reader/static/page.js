// Keeps the page as the server has it, and the reader's place in it. No state is kept here: the server renders all.
const frame = document.getElementById("frame");
// These say what the reader or the script did, which the server does not know.
const OWN_ATTRIBUTES = ["open", "aria-busy", "data-broken"];

// The address that gives this page with the entries that it has now. See pins.py.
function address(pin = frame.dataset.pin) {
  const url = new URL(frame.dataset.here, location);
  if (pin) url.search += `${url.search && "&"}pin=${pin}`;
  return url;
}

export async function refresh(url = address()) {
  const reply = await fetch(url, { headers: { "X-R4-Refresh": "1" } });
  if (reply.redirected) return location.replace(reply.url);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!reply.ok && reply.status !== 404) return;
  document.body.dataset.csrf = fresh.body.dataset.csrf;
  patch(frame, fresh.getElementById("frame"), new Set([...fresh.querySelectorAll("[id]")].map((each) => each.id)));
}

// Changes only what differs, so that focus, scrolling, typed text and playing sound stay.
function patch(node, fresh, ids) {
  if (node.hasAttribute("data-keep") || node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (OWN_ATTRIBUTES.includes(name) || node.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
    else node.removeAttribute(name);
  }
  // Texts are put in anew, so that no element has to move around them and lose its focus.
  const unused = new Map();
  for (const child of node.childNodes) unused.get(kind(child))?.push(child) ?? unused.set(kind(child), [child]);
  const children = [...fresh.childNodes].map((child) => {
    const kept = child instanceof Element ? unused.get(kind(child))?.shift() : null;
    if (kept) patch(kept, child, ids);
    return kept ?? child;
  });
  for (const gone of [...unused.values()].flat()) {
    if (gone.id === "notice") continue; // the server sends it only once
    // A removed row that is marked so leaves its shell, or its neighbour would slide under the pointer.
    const hasMoved = gone instanceof Element && [gone, ...gone.querySelectorAll("[data-lingers]")].some(({ id }) => ids.has(id));
    if (gone.dataset?.lingers !== undefined && !hasMoved) gone.inert = true;
    else gone.remove();
  }
  const wanted = new Set(children);
  let place = node.firstChild;
  for (const child of children) {
    while (place && !wanted.has(place)) place = place.nextSibling;
    if (child === place) place = place.nextSibling;
    else node.insertBefore(child, place);
  }
}

function kind(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("id")} ${node.hasAttribute("data-keep")}` : node.nodeName;
}

// A page with a part marked data-live is fetched again until the server sends it unmarked or leads elsewhere.
async function keepLive() {
  const part = document.querySelector("[data-live]");
  // The server may be restarting; the next round asks again.
  if (part) await refresh(part.dataset.live).catch(() => {});
  setTimeout(keepLive, 1500);
}
setTimeout(keepLive, 1500);

// Leaving a list pins it, so that Back finds the same entries, and the chosen one at the same height.
function pinList(entry) {
  if (!(frame.dataset.pin || entry) || document.querySelector(".story")) return;
  history.replaceState(entry && { id: entry.id, top: entry.getBoundingClientRect().top }, "", address());
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const staysHere = event.ctrlKey || event.metaKey || event.shiftKey || link?.target || link?.matches(".skip");
  // Following a link to the very address that is shown makes no new step in the history.
  if (link && !staysHere && link.href !== address("").href) pinList(link.closest(".entry"));
});

function returnToPlace() {
  const entry = document.getElementById(history.state?.id);
  if (!entry) return;
  scrollBy(0, entry.getBoundingClientRect().top - history.state.top);
  entry.focus({ preventScroll: true });
  history.replaceState(null, "");
}

const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
// A reload asks for the list as it is now.
if (!cameBack && new URLSearchParams(location.search).has("pin")) location.replace(address(""));

addEventListener("pageshow", async (event) => {
  for (const form of document.querySelectorAll("[aria-busy]")) form.ariaBusy = null;
  if (event.persisted) await refresh().catch(() => {});
  returnToPlace();
});
