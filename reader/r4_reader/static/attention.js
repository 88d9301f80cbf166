// Tells the server what was really on screen, and for how long.
const ON_SCREEN_SHARE = 0.6;
const ON_SCREEN_MILLISECONDS = 1000;
const IDLE_SECONDS = 120;
// Scrolling to the end in less than this share of the reading time is skimming.
const FINISHING_SHARE = 0.25;

const isVisible = () => document.visibilityState === "visible";

function report(path, fields) {
  navigator.sendBeacon(path, new URLSearchParams([["csrf", document.body.dataset.csrf], ...fields]));
}

function whenLeaving(callback) {
  addEventListener("pagehide", callback);
  document.addEventListener("visibilitychange", () => isVisible() || callback());
}

function watchEntries(list) {
  const waiting = new Set(list.querySelectorAll(".entry:not(.dismissed)"));
  const onScreenSince = new Map();

  const send = (entries) => {
    const fields = entries
      .filter((entry) => waiting.delete(entry))
      .flatMap((entry) => ["id", "position", "method"].map((name) => [name, entry.dataset[name]]));
    if (fields.length) report("/shown", [["at", list.dataset.visit], ...fields]);
  };
  const observer = new IntersectionObserver(
    (changes) => {
      for (const { target, intersectionRatio, intersectionRect } of changes) {
        const fillsScreen = intersectionRect.height > innerHeight * ON_SCREEN_SHARE;
        if (intersectionRatio < ON_SCREEN_SHARE && !fillsScreen) onScreenSince.delete(target);
        else if (!onScreenSince.has(target)) onScreenSince.set(target, performance.now());
      }
    },
    { threshold: [0, 0.2, 0.4, ON_SCREEN_SHARE] },
  );
  for (const entry of waiting) observer.observe(entry);

  const sendDue = () =>
    send([...onScreenSince.keys()].filter((entry) => performance.now() - onScreenSince.get(entry) >= ON_SCREEN_MILLISECONDS));
  setInterval(() => isVisible() && sendDue(), 500);
  // Time in a background tab is not time on screen.
  document.addEventListener("visibilitychange", () => {
    for (const entry of onScreenSince.keys()) onScreenSince.set(entry, performance.now());
  });
  // Whatever the reader acts on was seen, however briefly.
  for (const type of ["click", "auxclick"]) list.addEventListener(type, (event) => send([event.target.closest(".entry")]));
}

function watchReading(story) {
  let seconds = 0;
  let idleSeconds = 0;
  let reachedEnd = false;
  let finished = false;

  const earlierSeconds = Number(story.dataset.read);
  let reported = 0;
  // Reaching the end of an episode's notes says nothing.
  const needed = story.querySelector("[data-episode]") ? Infinity : Math.max(3, story.dataset.seconds * FINISHING_SHARE);

  const send = (isFinishing) => {
    // Even a glance is reported, since no time at all would mean that it is unknown.
    seconds ||= 1;
    const isWanted = (seconds > reported || isFinishing) && !("unread" in story.dataset);
    if (isWanted) report("/read", Object.entries({ id: story.dataset.id, seconds: seconds - reported, finished }));
    reported = seconds;
  };
  new IntersectionObserver((changes) => {
    reachedEnd ||= changes.some((change) => change.isIntersecting);
  }).observe(document.getElementById("end"));
  for (const type of ["scroll", "keydown", "pointermove", "pointerdown"]) addEventListener(type, () => (idleSeconds = 0));
  setInterval(() => {
    // The player counts for itself, also while the screen is locked.
    if (story.querySelector(".player.playing")) return;
    if (document.activeElement.matches("iframe")) idleSeconds = 0;
    if (!isVisible() || ++idleSeconds > IDLE_SECONDS) return;
    seconds += 1;
    if (finished || !reachedEnd || earlierSeconds + seconds < needed) return;
    finished = true;
    send();
  }, 1000);
  // At once, or a report on leaving would open it again.
  story.addEventListener("submit", ({ submitter }) => submitter?.value === "unread" && story.toggleAttribute("data-unread", true));
  story.addEventListener("played", ({ detail }) => {
    seconds += detail.seconds;
    finished ||= detail.finished;
    send(detail.finished);
  });
  // A tab that was opened in the background and never looked at has nothing to report.
  let wasSeen = isVisible();
  document.addEventListener("visibilitychange", () => (wasSeen ||= isVisible()));
  whenLeaving(() => wasSeen && send());
}

document.querySelectorAll("[data-visit]").forEach(watchEntries);
document.querySelectorAll(".story").forEach(watchReading);
