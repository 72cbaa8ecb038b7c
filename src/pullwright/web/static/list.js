// Searches as you type, and keeps the list up to date.
const form = document.querySelector("#filters");
const results = document.querySelector("#results");
let request, typing;

async function load() {
  request?.abort();
  request = new AbortController();
  try {
    const reply = await fetch(location.href, { signal: request.signal, redirect: "manual" });
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("#results");
    if (!fresh || fresh.innerHTML === results.innerHTML) return;
    const focused = results.contains(document.activeElement) && document.activeElement.getAttribute("href");
    results.replaceChildren(...fresh.childNodes);
    if (focused) results.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  } catch {
    // A newer search took its place, or the service is away. The next refresh tries again.
  }
}

form.addEventListener("input", () => {
  const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  history.replaceState(null, "", query ? `/?${query}` : "/");
  clearTimeout(typing);
  typing = setTimeout(load, 150);
});

const refresh = () => document.hidden || load();
setInterval(refresh, 5000);
document.addEventListener("visibilitychange", refresh);
