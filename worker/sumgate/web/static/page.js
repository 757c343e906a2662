// The server renders every page. This sends its forms, and adds keys and updates without a reload.
"use strict";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const CONTROLS = ":is(textarea, select, input:not([type=hidden]))";
let sending = false;
let awaitsName = null; // the form that was sent before the reviewer had given a name

function tell(words, kind = "bad") {
  Object.assign($("#notice"), { textContent: words, className: `banner ${kind}` });
  $("#notice").scrollIntoView({ block: "nearest" });
}

function go(address, words = "", kind = "done") {
  sessionStorage.notice = JSON.stringify([words, kind]);
  if (address) location.assign(address);
  else location.reload();
}

// A part of the edit form as JSON text, so that no number is rounded. "" leaves it out.
function jsonOf(part) {
  const { kind, blank } = part.dataset;
  const inner = $$(":scope > .part, :scope > .item > .part", part)
    .map((each) => [each.dataset.key, jsonOf(each)])
    .filter(([, json]) => json);
  const values = inner.map(([, json]) => json);
  if (kind === "optional") return values[0] ?? blank;
  if (kind === "list") return values.length ? `[${values}]` : blank;
  if (kind === "object") {
    const isLeftBlank = "new" in part.dataset && $$(CONTROLS, part).every((it) => !it.value);
    return isLeftBlank ? blank : `{${inner.map(([key, json]) => `${JSON.stringify(key)}:${json}`)}}`;
  }
  const { value, defaultValue } = $(CONTROLS, part);
  if (!value.trim()) return blank;
  if (kind === "number") return value === defaultValue ? value : `${Number(value)}`;
  return kind === "choice" ? value : JSON.stringify(value);
}

function bodyOf(form) {
  const data = new FormData(form);
  if (data.get("file")?.name) return data;
  const fields = Object.fromEntries([...data].filter(([, value]) => typeof value === "string" && value));
  if (fields.decision) Object.assign(fields, JSON.parse($("#desk").dataset.shown), { by: $("#by").value });
  const json = JSON.stringify(fields);
  const whole = form.id === "edit" ? `{"answer":${jsonOf($(".part", form))},${json.slice(1)}` : json;
  return new Blob([whole], { type: "application/json" });
}

// A form that is refused stays as it was typed.
async function send(form) {
  const response = await fetch(form.action, { method: "POST", body: bodyOf(form) });
  const reply = (await response.json()) ?? {};
  const desk = form.closest("#desk")?.dataset;
  if (response.status === 409) go(desk.next, `Nothing was changed: ${reply.error}.`, "warning");
  else if (response.status === 401 && form.id !== "signin") tell("You are signed out. Sign in in another tab, and try again here.");
  else if (!response.ok) tell(reply.error);
  else if (reply.status === "held") go(desk.stay, "Saved. One more thing here needs your decision.", "warning");
  else if (desk) go(desk.next, form.dataset.done);
  else if (reply.document_ids) go("", [`${reply.document_ids.length} rows taken`, ...reply.warnings].join("; "));
  else if (reply.document_id) go(`/document?mine=1&id=${encodeURIComponent(reply.document_id)}`, reply.warnings.join("; "), "warning");
  else go("", reply.notice);
  // Until the next page is there, nothing more is sent.
  sending = response.ok || response.status === 409;
}

// Keeps #live fresh, unless someone is selecting its text. What was unfolded stays so.
async function refresh() {
  const live = $("#live");
  if (!document.hidden && getSelection().isCollapsed) {
    const response = await fetch(location.href).catch(() => null);
    live.classList.toggle("stale", !response?.ok);
    if (response?.ok) {
      const fresh = $("#live", new DOMParser().parseFromString(await response.text(), "text/html"));
      if (!fresh) return location.reload();
      for (const open of $$("details[open][id]", live)) $(`#${open.id}`, fresh)?.setAttribute("open", "");
      if (!fresh.isEqualNode(live)) live.replaceWith(fresh);
    }
  }
  if ($("#live").dataset.every) setTimeout(refresh, 1000 * $("#live").dataset.every);
}

function reveal(element) {
  const pane = element?.closest(".scroll");
  if (pane) pane.scrollTop += element.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
}

function setMode(mode) {
  $("#desk").dataset.mode = mode;
  if (mode === "look") return document.activeElement.blur();
  const form = $(`form[data-in="${mode}"]`);
  const control = $(`.faulty ${CONTROLS}`, form) ?? $(CONTROLS, form);
  control?.focus();
  // What is doubted is selected, so that typing replaces it.
  const evidence = control?.parentNode.dataset.evidence;
  const at = evidence && control.matches("textarea") ? control.value.indexOf(evidence) : -1;
  if (at >= 0) control.setSelectionRange(at, at + evidence.length);
}

// A browser sends what follows # to no server, so the printed address carries the token there.
function signIn() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (!$("#signin")) return;
  $("#signin").elements.token.value = token;
  $("#signin").requestSubmit();
}

addEventListener("hashchange", signIn);
// A page that Back brings out of the cache may show what has been decided since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("DOMContentLoaded", () => {
  if (sessionStorage.notice) tell(...JSON.parse(sessionStorage.notice));
  delete sessionStorage.notice;
  if ($("#live[data-every]")) setTimeout(refresh, 1000);
  if ($("#by")) $("#by").value = localStorage.reviewer ?? "";
  reveal($($(".jump")?.hash ?? "#source .scroll mark"));
  reveal($("#summary .notes :is(mark, .claim)"));
  signIn();
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  if (form.closest("#desk") && !$("#by").value.trim()) {
    awaitsName = form;
    tell("First type your name and press Enter. It goes into the history, and is asked only once.", "warning");
    return $("#by").focus();
  }
  sending = true;
  send(form).catch(() => {
    sending = false;
    tell("sumgate cannot be reached. What you typed is still here; try again in a moment.");
  });
});

addEventListener("click", (event) => {
  const button = event.target.closest("button, a");
  if (!button) return;
  // The second half of a double click would decide about the next summary, unseen.
  if (event.detail > 1 && button.closest(".actions")) return event.preventDefault();
  if (button.dataset.mode) setMode(button.dataset.mode);
  if (button.matches(".remove")) button.parentNode.remove();
  if (button.matches(".add")) {
    const template = button.previousElementSibling;
    template.before(template.content.cloneNode(true));
    $(CONTROLS, template.previousElementSibling)?.focus();
  }
});

addEventListener("input", ({ target }) => {
  if (target.id === "by") localStorage.reviewer = target.value;
  if (target.matches("#filter select")) target.form.submit();
});

addEventListener("keydown", (event) => {
  // While Korean or Japanese is being composed, Enter and Escape belong to the input method.
  if (!$("#desk") || event.isComposing || event.repeat) return;
  const mode = $("#desk").dataset.mode;
  const command = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && event.target.id === "by") {
    event.target.blur();
    awaitsName?.requestSubmit();
  } else if (event.key === "Enter" && command && mode !== "look") {
    $(`form[data-in="${mode}"]`).requestSubmit();
  } else if (event.key === "Escape") {
    setMode("look");
  } else if (mode === "look" && !command && !event.altKey && !event.target.matches(CONTROLS)) {
    // On a Korean or Cyrillic layout, the key in that place counts.
    const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.replace(/^Key/, "");
    const button = $$(".actions [data-key]").find((it) => it.dataset.key === letter.toLowerCase());
    if (button) event.preventDefault();
    button?.click();
  }
});

// A file may be dropped anywhere on its page. The browser would otherwise open it.
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!$("#add") || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (event.dataTransfer.files.length > 1) tell("Drop one file at a time.", "warning");
    else if (name === "drop") $("#add").elements.file.files = event.dataTransfer.files;
  });
}
