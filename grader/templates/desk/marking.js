// The keys, the pages of scans, and saving a draft of each change. The server draws every page.
const $ = (selector) => document.querySelector(selector);
const form = () => $("#marking");
const field = (name) => form().querySelector(`[name=${name}]`);
const items = () => [...form().querySelectorAll("[name=item]")];
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const say = (text, isBad) => Object.assign($("#saved"), { textContent: text, className: isBad ? "bad" : "faint" });
// This tab's id stays out of the address, so that a copy of the tab gets other answers.
const { tab, release } = form().dataset;
const withTab = (url, id) => {
  const address = new URL(url, location);
  id ? address.searchParams.set("tab", id) : address.searchParams.delete("tab");
  return address.href;
};
let isDirty = false, isLeaving = false, isChoosing = false, saving = null, timer, ahead, adjustment, turns;

async function askOnce(url, body) {
  try {
    const headers = { "X-XSRFToken": field("_xsrf").value };
    const reply = await fetch(url, { method: body ? "POST" : "GET", body, headers });
    if (reply.status < 500 && reply.status != 403) return { reply, text: await reply.text() };
  } catch {}
}

// It keeps trying while the server is away, so that nothing typed is lost in a restart.
async function ask(url, body) {
  for (;; await pause(1000)) {
    const answer = await askOnce(url, body);
    if (answer) return answer;
    say(`${body ? "Not saved yet" : "Waiting"}: the desk does not answer, or you are logged out. Keep this page open.`, true);
  }
}

// While one answer is read, the next is fetched. That also tells the desk which one was `left`.
function lookAhead(left = "") {
  const { ahead: url } = form().dataset;
  const page = url && pause(60).then(() => askOnce(`${url}&after=${encodeURIComponent(left)}`));
  ahead = { page, until: Date.now() + 5 * 60 * 1000, comment: field("comment").value };
}

function showPage(step = 0, quarterTurns = 0) {
  const pages = $("#scan select");
  if (!pages) return;
  pages.selectedIndex = Math.min(Math.max(pages.selectedIndex + step, 0), pages.length - 1);
  turns = (turns + quarterTurns) % 4;
  const address = (option) => option.dataset.src + (turns ? `?turns=${turns}` : "");
  const [shown, next] = [...pages.options].slice(pages.selectedIndex);
  $("#scan a").href = shown.dataset.file;
  if (!$("#scan").open) return;
  // A new element, so that the last page is never on show under this one's number.
  const image = Object.assign(new Image(), { src: address(shown), alt: $("#scan img").alt });
  image.onload = () => next && (new Image().src = address(next));
  $("#scan img").replaceWith(image);
}
function turn(step, quarterTurns) {
  $("#scan").open = true;
  showPage(step, quarterTurns);
  $("#scan").scrollIntoView();
  changed();
}

function begin(left) {
  turns = 0;
  noteAdjustment(field("points").value);
  showPage();
  lookAhead(left);
}
function show(text, left) {
  const main = new DOMParser().parseFromString(text, "text/html").querySelector("main:has(#marking)");
  if (!main) return false;
  $("main").replaceWith(main);
  scrollTo(0, 0);
  begin(left);
  return true;
}

// Each of these three resolves to whether the desk has taken what is on the page.
async function send(isDraft) {
  const body = new URLSearchParams(new FormData(form()));
  if (isDraft) body.set("draft", 1);
  const { reply, text } = await ask(form().action, body);
  if (reply.status == 204) {
    const isBegun = ["points", "comment", "flag"].some((name) => field(name).value != field(name).defaultValue);
    say(!isDraft ? "Your last mark is saved." : isBegun ? "Your draft is kept. Press Enter to confirm it." : "");
    return true;
  }
  say(show(text) ? "" : `Not saved: ${reply.ok ? "reload this page" : text}`, true);
  $("#keys-off")?.closest("main").focus();
  return false;
}
async function sendDrafts() {
  while (isDirty) {
    isDirty = false;
    if (!(await send(true))) return false;
  }
  return true;
}
function saveDraft() {
  clearTimeout(timer);
  return (saving ??= sendDrafts().finally(() => (saving = null)));
}
function changed(wait = 0) {
  isDirty = true;
  clearTimeout(timer);
  timer = setTimeout(saveDraft, wait);
}

async function leave(go, confirms) {
  if (isLeaving) return;
  $("main").ariaBusy = isLeaving = true;
  if (confirms) isDirty = false;
  let isTaken = await saveDraft();
  if (confirms) isTaken = await send(false);
  else say("");
  if (isTaken) await go();
  $("main").ariaBusy = isLeaving = false;
}
async function open(url, how = "pushState") {
  // A page that was fetched before a comment was written would not offer that comment.
  const early = await ahead.page, isFresh = Date.now() < ahead.until && ahead.comment == field("comment").value;
  const isReady = url == $("#skip").href && isFresh && early && early.reply.headers.has("Content-Location");
  const { reply, text } = isReady ? early : await ask(withTab(url, tab));
  const address = withTab(reply.headers.get("Content-Location") ?? reply.url);
  if (show(text, isReady ? form().dataset.group : "")) history[how](null, "", address);
  else location.assign(address);
}

const within = (points) => Math.round(100 * Math.min(Math.max(points, 0), form().dataset.most)) / 100;
const earned = () => within(items().reduce((sum, item) => sum + item.checked * item.dataset.points, 0));
const number = (typed) => Number(String(typed).replace(",", "."));
const adjust = (by) => adjustTo(within(number(field("points").value) + by));
function setPoints(value) {
  field("points").value = value;
  changed();
}
const isTicked = () => items().some((item) => item.checked);
function noteAdjustment(value) {
  adjustment = (isTicked() && value !== "" && number(value) - earned()) || 0;
}
function adjustTo(value) {
  noteAdjustment(value);
  setPoints(value === "" && isTicked() ? earned() : value);
}
function tickAll(isMet, total) {
  for (const item of items()) item.checked = isMet && item.dataset.points >= 0;
  adjustment = 0;
  setPoints(total ?? earned());
}

const BUTTONS = {
  a: () => tickAll(true),
  0: () => tickAll(false),
  u: () => tickAll(false, ""),
  ArrowLeft: () => turn(-1),
  ArrowRight: () => turn(1),
  t: () => turn(0, 1),
  "+": () => adjust(0.5),
  "-": () => adjust(-0.5),
  b: () => leave(() => history.back()),
  r() {
    isChoosing = true;
    say($("#used button") ? "Now the comment's number." : "This question has no comment to reuse yet.");
  },
  Enter() {
    const { marked, onward } = form().dataset;
    if (!field("points").value && !field("flag").value && !marked)
      return say("Tick something, or press 0 for no points, or s to skip.", true);
    leave(() => (onward ? location.assign(onward) : open($("#skip").href)), true);
  },
};

// What is typed or clicked on the way out would be lost with the page.
for (const kind of ["click", "beforeinput"])
  addEventListener(kind, (event) => isLeaving && (event.preventDefault(), event.stopImmediatePropagation()));

addEventListener("click", (event) => {
  const keyed = event.target.closest("[data-key]"), used = event.target.closest("#used button");
  event.target.closest("#keys-off button")?.parentNode.remove();
  if (used && !field("comment").value.includes(used.value)) {
    field("comment").value = `${field("comment").value}\n\n${used.value}`.trim();
    changed();
  } else if (keyed?.href) {
    event.preventDefault();
    leave(() => open(keyed.href, "stay" in keyed.dataset ? "replaceState" : "pushState"));
  } else if (keyed && keyed.tagName != "INPUT" && BUTTONS[keyed.dataset.key]) {
    event.preventDefault();
    BUTTONS[keyed.dataset.key]();
  }
  if (used || keyed?.tagName == "BUTTON") document.activeElement.blur();
});

addEventListener("input", ({ target }) => {
  if (target.name == "points") noteAdjustment(target.value.trim());
  if (target.name == "page") turn(0), target.blur();
  else if (target.name != "item") changed(700);
  else if (isTicked()) setPoints(within(earned() + adjustment));
  else BUTTONS.u();
});
addEventListener("change", ({ target }) => target.name == "points" && adjustTo(target.value.trim()));
addEventListener("toggle", ({ target }) => target.id == "scan" && !$("#scan img").src && showPage(), true);

addEventListener("keydown", (event) => {
  const { target } = event, isTyping = target.matches("select, textarea, input:not([type=checkbox])");
  let key = event.code.match(/^Digit(\d)/)?.[1] ?? event.key;
  if ("+-=".includes(event.key)) key = event.key == "-" ? "-" : "+";
  if (key.length == 1) key = key.toLowerCase();
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  // After a refusal, whatever is still being typed was meant for the page that has gone.
  if ($("#keys-off")) return;
  if (key == "Escape") return target.blur();
  if (key == "Enter" && (target.matches("a, button, summary") || (target.matches("textarea") && !isChord))) return;
  if (key != "Enter" && (isTyping || isChord)) return;
  if (isChoosing && key != "Shift") {
    isChoosing = false;
    say("");
    if (/^\d$/.test(key)) return document.querySelectorAll("#used button")[key - 1]?.click();
  }
  const keyed = $(`[data-key="${CSS.escape(key)}"]`);
  if (!keyed) return;
  event.preventDefault();
  if (isLeaving || event.repeat) return;
  if (key == "Enter") target.blur();
  if (!keyed.matches("textarea, input:not([type=checkbox])")) return keyed.click();
  keyed.focus();
  if (key == "f" && !keyed.value) {
    keyed.value = "Please look at this one.";
    changed();
  }
  if (key == "c") keyed.selectionStart = keyed.value.length;
  else keyed.select();
});

addEventListener("popstate", () => leave(() => open(location.href, "replaceState")));
addEventListener("beforeunload", (event) => (isDirty || saving) && event.preventDefault());
addEventListener("pagehide", () => navigator.sendBeacon(release, new URLSearchParams({ tab, _xsrf: field("_xsrf").value })));
history.replaceState(null, "", withTab(location.href));
begin();
