// Every page works without these modules. They add what only a browser knows, and save page loads.
import "./actions.js";
import "./attention.js";
import "./keys.js";

// A picture that fails to load leaves no hole.
for (const picture of document.querySelectorAll("img.picture, .prose img")) {
  if (picture.complete && picture.currentSrc && !picture.naturalWidth) picture.remove();
  else picture.addEventListener("error", () => picture.remove());
}

// Going back, unlike loading the list anew, keeps its order and the place in it.
document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (history.length < 2 || !document.referrer.startsWith(`${location.origin}/`)) return;
  event.preventDefault();
  history.back();
});

document.getElementById("address")?.addEventListener("focus", (event) => event.target.select());

// A part marked data-live is fetched again until the server sends it unmarked or leads elsewhere.
async function refresh(part) {
  try {
    const reply = await fetch(part.dataset.live, { headers: { "X-R4-Refresh": "1" } });
    if (reply.redirected) return location.replace(reply.url);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(part.id);
    if (fresh) {
      part.replaceWith(fresh);
      part = fresh;
    }
  } catch {
    // The server may be restarting; the next round asks again.
  }
  if (part.dataset.live) setTimeout(refresh, 1500, part);
}
for (const part of document.querySelectorAll("[data-live]")) setTimeout(refresh, 1500, part);
