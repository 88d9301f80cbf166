// Plays an article's audio and video, and keeps the place on the server.
const REPORT_MILLISECONDS = 15000;
// Credits and the closing advertisement need not be heard.
const ENDING_SECONDS = 30;
const ENDING_SHARE = 0.02;
const BACK_SECONDS = 15;
const FORWARD_SECONDS = 30;
const SPEED_KEY = "r4-speed";

const players = document.getElementById("players");
const story = players?.closest(".story");

function clock(position) {
  const [hours, minutes, seconds] = [position / 3600, (position / 60) % 60, position % 60].map(Math.floor);
  const padded = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${padded(minutes)}:${padded(seconds)}` : `${minutes}:${padded(seconds)}`;
}

class Player {
  // Seconds of listening that reading time does not have yet.
  #heard = 0;
  #finished = false;
  #unsaved = false;
  #reportedAt = 0;
  #last = null;
  // A place that the file's server would not jump to. It stays saved until playing passes it.
  #unreached = 0;

  constructor(figure) {
    this.figure = figure;
    this.media = figure.querySelector("audio, video");
    this.fields = { id: story.dataset.id, file: figure.dataset.file };
    // Any other position on the server comes from another device or tab.
    this.ownPositions = new Set([Number(figure.dataset.position)]);
    // Where playing begins, until the file has loaded.
    this.start = Number(this.media.src.match(/#t=(\d+)$/)?.[1] ?? 0);
    this.wireControls();
    this.wireMedia();
    addEventListener("pagehide", () => this.report());
    document.addEventListener("visibilitychange", () => (document.hidden ? this.report() : this.catchUp()));
  }

  part(selector) {
    return this.figure.querySelector(selector);
  }

  wireControls() {
    const { media } = this;
    for (const control of this.figure.querySelectorAll(".transport :is(button, select)")) control.hidden = false;
    this.part("[data-play]").onclick = () => (media.paused ? this.play() : media.pause());
    for (const button of this.figure.querySelectorAll("[data-skip]")) {
      button.onclick = () => this.skip(Number(button.dataset.skip));
    }
    const speed = this.part("select");
    const setSpeed = () => (media.playbackRate = media.defaultPlaybackRate = Number(speed.value));
    speed.onchange = () => localStorage.setItem(SPEED_KEY, setSpeed());
    speed.value = localStorage.getItem(SPEED_KEY) ?? 1;
    setSpeed();
  }

  wireMedia() {
    const { media } = this;
    const on = (types, listener) => types.split(" ").forEach((type) => media.addEventListener(type, listener));
    on("play", () => {
      for (const other of story.querySelectorAll("audio, video")) if (other !== media) other.pause();
      this.#reportedAt = performance.now();
      this.catchUp();
      this.takeMediaSession();
    });
    on("loadedmetadata", () => this.jump(this.start));
    on("durationchange", () => {
      if (this.length) this.part(".length").textContent = ` · ${Math.max(Math.round(this.length / 60), 1)} min`;
    });
    on("seeking pause", () => (this.#last = null));
    on("playing timeupdate", () => this.advance());
    on("seeked", () => media.paused && this.moved() && this.report());
    on("pause ended", () => this.report());
    on("error", () => this.fail());
    on("play pause ended error", () => this.showState());
  }

  get length() {
    return Number.isFinite(this.media.duration) ? this.media.duration : 0;
  }

  get isAtEnding() {
    return this.length > 0 && this.length - this.media.currentTime <= Math.min(ENDING_SECONDS, this.length * ENDING_SHARE);
  }

  play() {
    if (this.media.error) this.media.load();
    this.say("");
    // A failure is also an error event, and a pause in between is no failure.
    this.media.play().catch(() => {});
  }

  skip(seconds) {
    this.jump((this.media.readyState ? this.media.currentTime : this.start) + seconds);
  }

  jump(target) {
    const { media } = this;
    const position = Math.max(0, Math.min(target, this.length || Infinity));
    if (!media.readyState) {
      this.start = position;
      this.showState();
    } else if (media.seekable.length && media.seekable.end(media.seekable.length - 1) >= position) {
      if (Math.abs(media.currentTime - position) > 0.5) media.currentTime = position;
    } else if (position) {
      if (position === this.start) this.#unreached = position;
      this.say(`The site that has this file does not let a player jump to ${clock(position)}. Download the file to do so.`);
    }
  }

  moved() {
    this.start = Math.max(this.media.currentTime, this.#unreached);
    return (this.#unsaved = true);
  }

  // Time is taken from the file and not from a timer, which a locked phone stops.
  advance() {
    const { media } = this;
    if (media.seeking || !media.readyState || (media.paused && this.#last === null)) return;
    const step = media.currentTime - (this.#last ?? media.currentTime);
    this.#last = media.currentTime;
    if (step <= 0) return;
    this.#heard += step / media.playbackRate;
    this.moved();
    // A clip in the text is not the article.
    const finishes = this.isAtEnding && !this.#finished && players.contains(this.figure);
    this.#finished ||= finishes;
    if (finishes || performance.now() - this.#reportedAt >= REPORT_MILLISECONDS) this.report();
  }

  async report() {
    if (!this.#unsaved) return;
    this.#unsaved = false;
    this.#reportedAt = performance.now();
    const seconds = Math.floor(this.#heard);
    this.#heard -= seconds;
    story.dispatchEvent(new CustomEvent("played", { detail: { seconds, finished: this.#finished } }));

    const position = this.isAtEnding ? this.length : Math.floor(this.start);
    this.ownPositions.add(position);
    const body = new URLSearchParams({ ...this.fields, position, seconds: this.length, csrf: document.body.dataset.csrf });
    const request = { method: "POST", body, headers: { Accept: "application/json" }, keepalive: true };
    const reply = await fetch("/played", request).catch(() => null);
    this.#unsaved ||= !reply?.ok;
    this.part(".unsaved").hidden = Boolean(reply?.ok);
  }

  // The reader may have gone on elsewhere while this page stood open.
  async catchUp() {
    if (this.#unsaved) return;
    const query = new URLSearchParams(this.fields);
    const reply = await fetch(`/played?${query}`, { headers: { Accept: "application/json" } }).catch(() => null);
    const place = reply?.ok && (await reply.json());
    if (!place || this.ownPositions.has(place.position)) return;
    this.ownPositions = new Set([place.position]);
    this.start = place.position === place.seconds ? 0 : place.position;
    this.jump(this.start);
    this.showState();
  }

  fail() {
    const isBlocked = location.protocol === "https:" && this.media.src.startsWith("http:");
    const cause = isBlocked
      ? "Its address is plain HTTP, which a browser may refuse on a secure page."
      : "It may be gone or out of reach, or in a format that this browser does not know.";
    this.media.pause();
    this.say(`This file cannot be played here. ${cause} Try the link below.`);
  }

  say(message) {
    this.part(".trouble").textContent = message;
  }

  showState() {
    const isPlaying = !this.media.paused && !this.media.error;
    const isUnderWay = this.start >= 1 && !this.isAtEnding;
    this.figure.classList.toggle("playing", isPlaying);
    this.part("[data-play]").textContent = isPlaying ? "Pause" : this.media.error ? "Try again" : isUnderWay ? "Resume" : "Play";
    const place = this.isAtEnding ? "Played" : isUnderWay ? `Stopped at ${clock(this.start)}` : "";
    this.part(".place").textContent = isPlaying ? "" : place;
  }

  // For the lock screen and the keys of headphones.
  takeMediaSession() {
    const { picture } = this.figure.dataset;
    const { title, source } = players.dataset;
    navigator.mediaSession.metadata = new MediaMetadata({ title, artist: source, artwork: picture ? [{ src: picture }] : [] });
    const handlers = {
      play: () => this.play(),
      pause: () => this.media.pause(),
      seekbackward: ({ seekOffset }) => this.skip(-(seekOffset ?? BACK_SECONDS)),
      seekforward: ({ seekOffset }) => this.skip(seekOffset ?? FORWARD_SECONDS),
      seekto: ({ seekTime }) => this.jump(seekTime),
    };
    for (const [action, handler] of Object.entries(handlers)) navigator.mediaSession.setActionHandler(action, handler);
  }
}

// A click with a modifier asks for the link itself.
function onPlainClick(link, listener) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    listener();
  });
}

function setUp(figure) {
  const screen = figure.querySelector(".screen");
  if (!screen) return new Player(figure);
  onPlainClick(screen, () => {
    const frame = document.importNode(figure.querySelector("template").content.firstElementChild, true);
    screen.replaceWith(frame);
    frame.focus();
  });
}

if (players) {
  players.querySelectorAll(".player").forEach(setUp);
  const templates = new Map([...players.querySelectorAll("[data-for]")].map((each) => [each.dataset.for, each]));
  for (const link of story.querySelectorAll(".prose a.r4-embed")) {
    const template = templates.get(link.getAttribute("href"));
    if (!template) continue;
    const figure = document.importNode(template.content.firstElementChild, true);
    link.replaceWith(figure);
    setUp(figure);
  }
}
