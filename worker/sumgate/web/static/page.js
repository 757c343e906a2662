// The server renders every page. This adds keys, editing of lists, and updates without a reload.
"use strict";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const UNREACHABLE = "sumgate cannot be reached. What you typed is still here; try again in a moment.";
let sending = false;
let awaitsName = null; // the form that was sent before the reviewer had given a name
let timer;

function tell(words, kind = "bad") {
  Object.assign($("#notice"), { textContent: words, className: `banner ${kind}` });
  $("#notice").scrollIntoView({ block: "nearest" });
}

async function load(address, options) {
  const response = await fetch(address, options);
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

function replaceWith(page, address) {
  if (address !== location.href) history[$("#add") ? "pushState" : "replaceState"](null, "", address);
  document.title = page.title;
  document.body.replaceWith(page.body);
  scrollTo(0, 0);
  start();
}

// A form that is refused stays as it was typed.
async function send(form) {
  if (sending || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  if (form.elements.by && !(form.elements.by.value = $("#by").value.trim())) {
    awaitsName = form;
    tell("First type your name and press Enter. It goes into the history, and is asked only once.", "warning");
    return $("#by").focus();
  }
  const fields = new FormData(form);
  const body = form.enctype.startsWith("multipart") ? fields : new URLSearchParams(fields);
  sending = true;
  document.body.classList.add("sending");
  try {
    const [response, page] = await load(form.action, { method: "POST", body });
    if (response.status === 401) tell("You are signed out. Sign in again in another tab, then try again here.");
    else if ($("#refusal", page)) tell($("#refusal", page).textContent);
    else replaceWith(page, response.url);
  } catch {
    tell(UNREACHABLE);
  } finally {
    sending = false;
    document.body.classList.remove("sending");
  }
}

// Keeps #live fresh, unless someone is selecting its text. What was unfolded stays so.
function refreshLater() {
  clearTimeout(timer);
  const live = $("#live[data-every]");
  if (live) timer = setTimeout(() => refresh(live).catch(() => tell(UNREACHABLE)).finally(refreshLater), 1000 * live.dataset.every);
}

async function refresh(live) {
  if (document.hidden || sending || !getSelection().isCollapsed) return;
  const [response, page] = await load(location.href);
  if (!live.isConnected) return;
  if (response.status === 401) return location.reload();
  if ($("#refusal", page)) return tell($("#refusal", page).textContent, "bad passing");
  if ($("#notice.passing") || $("#notice").textContent === UNREACHABLE) $("#notice").textContent = "";
  $("#waiting").replaceWith($("#waiting", page));
  const fresh = $("#live", page);
  if (!fresh) return replaceWith(page, location.href);
  const html = fresh.outerHTML;
  if (html === live.html) return;
  for (const open of $$("details[open][id]", live)) $(`#${open.id}`, fresh)?.setAttribute("open", "");
  live.replaceWith(Object.assign(fresh, { html }));
  showTimes();
}

function showTimes() {
  for (const time of $$("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

function reveal(element) {
  const pane = element?.closest(".scroll");
  if (pane) pane.scrollTop += element.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
}

function fit(area) {
  area.style.height = "auto";
  area.style.height = `${area.scrollHeight + 2}px`;
}

function tidyForm() {
  $$("#edit textarea").forEach(fit);
  for (const add of $$("[data-add]")) {
    add.hidden = add.dataset.add !== "" && $$(":scope > .item", add.parentNode).length >= add.dataset.add;
  }
}

const CONTROLS = ":is(textarea, select, input:not([type=hidden]))";

function setMode(mode) {
  $("#desk").dataset.mode = mode;
  for (const part of $$("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(mode);
  if (mode === "look") return document.activeElement.blur();
  tidyForm();
  const form = $(`form[data-in="${mode}"]`);
  const control = $(`.faulty ${CONTROLS}`, form) || $(CONTROLS, form);
  control?.focus();
  // What is doubted is selected, so that typing replaces it.
  const evidence = control && $(":scope > .fault", control.parentNode)?.dataset.evidence;
  const at = evidence && control.matches("textarea") ? control.value.indexOf(evidence) : -1;
  if (at >= 0) control.setSelectionRange(at, at + evidence.length);
}

function start() {
  if ($("#live")) $("#live").html = $("#live").outerHTML;
  showTimes();
  refreshLater();
  awaitsName = null;
  if ($("#by")) $("#by").value = localStorage.reviewer || "";
  if (!$("#desk")) return;
  setMode($("#desk").dataset.mode);
  reveal($($(".jump")?.hash ?? "#source .scroll mark"));
  if ($("#desk").dataset.mode === "look") reveal($("#summary .notes :is(mark, .claim)"));
}

function signIn() {
  const form = $("#signin");
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname + location.search);
  if (!form) return;
  form.elements.then.value ||= location.pathname + location.search;
  if (token) (form.elements.token.value = token), form.submit();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || /\/sign(in|out)$/.test(form.action)) return;
  event.preventDefault();
  send(form);
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button, a");
  if (!button) return;
  // The second half of a double click would decide about the next summary, unseen.
  if (event.detail > 1 && button.closest(".actions")) return event.preventDefault();
  if (button.dataset.mode) setMode(button.dataset.mode);
  if (button.matches(".jump")) {
    event.preventDefault();
    reveal($(button.hash));
    $(button.hash).animate({ opacity: [0.2, 1] }, 600);
  }
  if (button.matches("[data-remove]")) button.parentNode.remove(), tidyForm();
  if (button.matches("[data-add]")) {
    const template = button.previousElementSibling;
    template.before(template.content.cloneNode(true));
    tidyForm();
    $(CONTROLS, template.previousElementSibling)?.focus();
  }
  if (button.matches("[data-copy]")) {
    getSelection().selectAllChildren(button.nextElementSibling);
    // Without HTTPS there is no clipboard, and the text is only selected.
    navigator.clipboard?.writeText(button.nextElementSibling.textContent).then(() => (button.textContent = "Copied"));
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "by") localStorage.reviewer = target.value;
  if (target.matches("#edit textarea")) fit(target);
  // What was said of a field no longer holds once it is changed.
  if (target.matches(".faulty > *")) target.parentNode.classList.remove("faulty");
  if (target.type === "file") $("#column").hidden = !/\.[ct]sv$/i.test(target.value);
  if (target.matches("#filter select")) target.form.submit();
});

document.addEventListener("keydown", (event) => {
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
    const button = $$("[data-key]").find((it) => it.dataset.key === letter.toLowerCase());
    if (button) event.preventDefault(), button.click();
  }
});

// A file may be dropped anywhere on its page. The browser would otherwise open it.
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!$("#add") || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "dragover") return;
    if (event.dataTransfer.files.length > 1) return tell("Drop one file at a time.", "warning");
    $("#add").elements.file.files = event.dataTransfer.files;
    $("#add").elements.file.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

addEventListener("popstate", () => location.hash || location.reload());
addEventListener("resize", tidyForm);
addEventListener("hashchange", signIn);
signIn();
start();
