// The keys, and saving each change at once. The server draws every page.
const $ = (selector) => document.querySelector(selector);
const form = () => $("#marking");
const field = (name) => form().querySelector(`[name=${name}]`);
const items = () => [...form().querySelectorAll("[name=item]")];
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const say = (text, isBad) => Object.assign($("#saved"), { textContent: text, className: isBad ? "bad" : "faint" });
let isDirty = false, isLeaving = false, isChoosing = false, saving = null, timer, ahead;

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

function show(text, left) {
  const main = new DOMParser().parseFromString(text, "text/html").querySelector("main:has(#marking)");
  if (!main) return false;
  $("main").replaceWith(main);
  scrollTo(0, 0);
  say("");
  lookAhead(left);
  return true;
}

// Each resolves to whether everything on the page is now saved.
async function send() {
  while (isDirty) {
    isDirty = false;
    say("Saving…");
    const body = new URLSearchParams(new FormData(form()));
    body.set("quietly", 1);
    if (isLeaving == "final") body.set("final", 1);
    const { reply, text } = await ask(form().action, body);
    if (!reply.ok || reply.redirected) {
      const typed = field("comment").value;
      isDirty = !show(text);
      if (isDirty) say(`Not saved: ${reply.ok ? "reload this page" : text}`, true);
      else $(".notice .comment").textContent = typed;
      $("#keys-off")?.closest("main").focus();
      return false;
    }
    for (const seen of document.querySelectorAll("[name=version]")) seen.value = JSON.parse(text).version;
    say("Saved");
  }
  return true;
}
async function save() {
  clearTimeout(timer);
  let isSaved = true;
  while (isSaved && (isDirty || saving)) isSaved = await (saving ??= send().finally(() => (saving = null)));
  return isSaved;
}
function changed(wait) {
  isDirty = true;
  clearTimeout(timer);
  if (wait) timer = setTimeout(save, wait);
  else save();
}

async function leave(go, how = true) {
  if (isLeaving) return;
  isLeaving = how;
  $("main").ariaBusy = true;
  if (await save()) await go();
  $("main").ariaBusy = isLeaving = false;
}
async function open(url, how = "pushState") {
  // A page that was fetched before a comment was written would not offer that comment.
  const early = await ahead.page, isFresh = Date.now() < ahead.until && ahead.comment == field("comment").value;
  const isReady = url == $("#skip").href && isFresh && early && early.reply.headers.has("Content-Location");
  const { reply, text } = isReady ? early : await ask(url);
  if (show(text, isReady ? form().dataset.pile : "")) history[how](null, "", reply.headers.get("Content-Location") ?? reply.url);
  else location.assign(reply.url);
}

const within = (points) => Math.round(100 * Math.min(Math.max(points, 0), form().dataset.most)) / 100;
const earned = () => within(items().reduce((sum, item) => sum + item.checked * item.dataset.worth, 0));
const number = (typed) => Number(String(typed).replace(",", "."));
const adjust = (by) => adjustTo(within(number(field("points").value) + by));
function setPoints(value) {
  field("points").value = value;
  $("#given")?.remove();
  changed();
}
const isTicked = () => items().some((item) => item.checked);
function noteExtra(value) {
  form().dataset.extra = (isTicked() && value !== "" && number(value) - earned()) || 0;
}
function adjustTo(value) {
  noteExtra(value);
  setPoints(value === "" && isTicked() ? earned() : value);
}
function tickAll(isMet, total) {
  for (const item of items()) item.checked = isMet && item.dataset.worth >= 0;
  form().dataset.extra = 0;
  setPoints(total ?? earned());
}

const BUTTONS = {
  a: () => tickAll(true),
  0: () => tickAll(false),
  u() {
    form().dataset.awaits = 1;
    tickAll(false, "");
  },
  "+": () => adjust(0.5),
  "-": () => adjust(-0.5),
  b: () => leave(() => history.back()),
  r() {
    isChoosing = true;
    say($("#used button") ? "Now the comment's number." : "This question has no comment to reuse yet.");
  },
  Enter() {
    if (!field("points").value && !field("flag").value && form().dataset.awaits)
      return say("Tick something, or press 0 for no points, or s to skip.", true);
    isDirty ||= Boolean(form().dataset.doubted);
    leave(() => open($("#skip").href), field("flag").value ? true : "final");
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
    // To skip an answer is to leave it as it was found, and not with half of its ticks.
    const { awaits, doubted } = form().dataset;
    if (keyed.id == "skip" && awaits && !doubted && field("points").value) BUTTONS.u();
    leave(() => open(keyed.href, "stay" in keyed.dataset ? "replaceState" : "pushState"));
  } else if (keyed && keyed.tagName != "INPUT" && BUTTONS[keyed.dataset.key]) {
    event.preventDefault();
    BUTTONS[keyed.dataset.key]();
  }
  if (used || keyed?.tagName == "BUTTON") document.activeElement.blur();
});

addEventListener("input", ({ target }) => {
  if (target.name == "points") noteExtra(target.value.trim());
  if (target.name != "item") changed(700);
  else if (isTicked()) setPoints(within(earned() + Number(form().dataset.extra)));
  else BUTTONS.u();
});
addEventListener("change", ({ target }) => {
  if (target.name == "points") adjustTo(target.value.trim());
  else save();
});

addEventListener("keydown", (event) => {
  const { target } = event, isTyping = target.matches("textarea, input:not([type=checkbox])");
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
lookAhead();
