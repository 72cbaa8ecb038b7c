// Keyboard shortcuts and small comforts. Every page works without them.
let prefix = "";

function press(keys) {
  const target = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
  if (target?.matches("input, textarea")) target.focus();
  else target?.click();
  return Boolean(target);
}

function move(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(document.activeElement) + by))]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || ["Shift", "Control", "Meta", "Alt"].includes(key)) return;
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form?.requestSubmit();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const keys = prefix + key;
  prefix = keys === "g" ? "g " : "";
  if (keys === "j" || keys === "k") move(keys === "j" ? 1 : -1);
  else if (press(keys)) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
}, true);

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});
