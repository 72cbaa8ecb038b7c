// Follows a thread. The server sends finished HTML, and this only puts it in its place.
const feed = document.querySelector("#feed");
const draft = document.querySelector("#draft");
const offline = document.querySelector("#offline");
let source, retry, failures = 0;

function toEnd() {
  const below = document.querySelector(".conversation").getBoundingClientRect().bottom - innerHeight;
  if (below > 0) scrollBy(0, below);
}

/** Keeps the end in view, unless the reader has scrolled away from it. */
function following(change) {
  const atEnd = document.querySelector(".conversation").getBoundingClientRect().bottom - innerHeight < 80;
  change();
  if (atEnd) toEnd();
}

function add({ html, into, is_result }) {
  const call = into && [...feed.querySelectorAll(`[data-call="${into}"]`)].pop();
  if (call || !is_result) (call || feed).insertAdjacentHTML("beforeend", html);
}

function replace({ name, html, version }) {
  const region = document.querySelector(`[data-region="${name}"]`);
  if (!region || region.dataset.version === version) return;
  const plan = region.querySelector("textarea");
  const message = document.querySelector("#text");
  // Someone else has decided first. What was typed here is not thrown away.
  if (plan && message && plan.value !== plan.defaultValue) message.value += plan.value;
  region.innerHTML = html;
  region.dataset.version = version;
}

function connect() {
  source?.close();
  clearTimeout(retry);
  if (document.hidden) return; // A browser has only six connections to one HTTP/1.1 server.
  source = new EventSource(`${feed.dataset.stream}?after=${feed.dataset.after}`);
  source.onmessage = ({ data, lastEventId }) => following(() => {
    const update = JSON.parse(data);
    update.items.forEach(add);
    update.regions.forEach(replace);
    draft.innerHTML = update.draft;
    feed.dataset.after = lastEventId;
    offline.hidden = true;
    failures = 0;
  });
  source.onerror = () => {
    source.close(); // By itself, it would give up for good on a proxy's 502.
    offline.hidden = ++failures < 2;
    retry = setTimeout(connect, Math.min(500 * 2 ** failures, 10000));
  };
}

feed?.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-earlier]");
  if (!link) return;
  event.preventDefault();
  const text = await fetch(link.href).then((reply) => reply.text(), () => "");
  const earlier = new DOMParser().parseFromString(text, "text/html").querySelector("#feed");
  if (!earlier) return location.assign(link.href);
  const anchor = link.nextElementSibling ?? draft ?? feed;
  const top = anchor.getBoundingClientRect().top;
  link.replaceWith(...earlier.childNodes);
  scrollBy(0, anchor.getBoundingClientRect().top - top);
  feed.querySelector("[data-earlier]")?.focus({ preventScroll: true });
});

if (feed?.dataset.stream) {
  toEnd();
  connect();
  document.addEventListener("visibilitychange", connect);
}
