// Sends the visitor's edits to stopwise.web.visit, and shows what comes back.

import { $, element, factList, states } from "./dom.js";
import { blame, showForm, upload } from "./form.js";
import { pin, showPins } from "./pins.js";

const TYPING_PAUSE = 80;
const SENTENCES_ABOVE_PLOT = 4;
const MAX_DESIGN_BYTES = 1_000_001;
const socket = new WebSocket(`ws://${location.host}/visit`);
const expected = new Map();
const lastQuestion = new Map();
let number = 0, waiting = null, timer = 0, size = "", working = true, reading = 0;
let screen = null, answer = null, preview = null, problem = null;

// Edits

function send(event) {
  flush();
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ ...event, number }));
}

function flush() {
  const event = waiting;
  waiting = null;
  clearTimeout(timer);
  if (!event) return;
  number += 1;
  send(event);
}

function edit(event, typing = false) {
  if (typing && waiting?.name === event.name) waiting = null;
  flush();
  waiting = event;
  $("result").ariaBusy = "true";
  if (typing) timer = setTimeout(flush, TYPING_PAUSE);
  else flush();
}

const restore = (draft) => edit({ kind: "restore", draft });

function download(name) {
  say("Preparing the download…");
  send({ kind: "download", name });
}

function measure() {
  const width = $("main").clientWidth < 620 ? 4.8 : 10;
  const dpi = Math.min(2, devicePixelRatio) * (width < 10 ? 120 : 100);
  if (size !== (size = `${width} ${dpi}`)) send({ kind: "size", width, dpi });
}

// The result stays faded from the choice of a file until the answer to it.
async function whileReading(read, input) {
  reading += 1;
  showBusy();
  await read(input).finally(() => { reading -= 1; });
  showBusy();
}

async function sendFiles(input) {
  // A subfolder is not read. It goes up empty, so that the answer can say so.
  const files = new Map([...input.files].map((file) => {
    const [folder, name, deeper] = (file.webkitRelativePath || file.name).split("/");
    return deeper ? [`${folder}/${name}/empty`, ""] : [file.webkitRelativePath || file.name, file];
  }));
  const paths = [...files.keys()];
  input.value = "";
  if (!files.size) return;
  const [token, key] = [crypto.randomUUID(), screen.uploadKey];
  await new Promise((ready) => { expected.set(token, ready); send({ kind: "expect", token }); });
  for (const [index, path] of paths.entries()) {
    say(`Reading ${path}`, index / files.size);
    const address = `uploads/${token}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const reply = await fetch(address, { method: "PUT", body: files.get(path) }).catch(() => null);
    if (!reply?.ok) return say(`${path} could not be read. ${await reply?.text() ?? ""}`);
  }
  edit({ kind: "upload", key, token, names: [...new Set(paths.map((path) => path.split("/")[0]))] });
}

async function openDesign(input) {
  const [file] = input.files;
  if (!file) return;
  const bytes = new Uint8Array(await file.slice(0, MAX_DESIGN_BYTES).arrayBuffer());
  input.value = "";
  edit({ kind: "open", name: file.name, content: Array.from(bytes, (byte) => String.fromCharCode(byte)).join("") });
}

// What comes back

function say(text, share = null) {
  const [label, bar] = $("status").children;
  label.textContent = text;
  bar.hidden = share === null;
  bar.value = share ?? 0;
}

function showQuestions({ views, draft: { command } }) {
  const current = Object.keys(views).find((view) => command in views[view]);
  lastQuestion.set(current, command);
  const button = (label, chosen, next) => element(
    "button", { ariaCurrent: chosen ? "page" : null, onclick: () => edit({ kind: "ask", command: next() }) }, label,
  );
  const focused = document.activeElement.closest("nav") && document.activeElement.textContent;
  $("views").replaceChildren(...Object.entries(views).map(([view, questions]) => (
    button(view, view === current, () => lastQuestion.get(view) ?? Object.keys(questions)[0])
  )));
  $("questions").replaceChildren(...Object.entries(views[current]).map(([name, question]) => (
    button(question, name === command, () => name)
  )));
  [...document.querySelectorAll("nav button")].find((one) => one.textContent === focused)?.focus();
}

// A bandit study, and one that the data complete, is summarised by its latest answer.
const studyFacts = () => (screen.summarised || !answer || !screen.study ? screen.study : answer.facts);

function showStudy() {
  const { opened, departures = [] } = screen;
  const study = studyFacts();
  $("study").classList.toggle("stale", !study);
  if (study) $("study-facts").replaceChildren(...factList(study));
  $("opened").hidden = !opened;
  $("opened").firstChild.textContent = `Design file: ${opened}${study && !departures.length ? ", followed" : ""}.`;
  $("departures").hidden = !departures.length;
  $("departures").textContent = `Departs from the file: ${departures.join("; ")}.`;
}

function snapshot() {
  if (!answer) return null;
  const table = $("tables").querySelector(".scroll")?.outerHTML ?? "";
  return { draft: screen.draft, facts: answer.facts, html: answer.html.sentences + table };
}

// Whether the screen allows for every edit so far. An older one would undo what was typed since.
const isCurrent = () => screen?.number === number && !waiting;

function showBusy() {
  $("result").ariaBusy = String(working || reading > 0 || !isCurrent());
}

function showInputs() {
  if (!isCurrent()) return;
  showForm(screen, preview, edit);
  blame(problem?.field, problem?.text);
}

const handlers = {
  screen(message) {
    const moved = screen?.draft.command !== message.draft.command;
    screen = message;
    working ||= message.working;
    sessionStorage.setItem("draft", JSON.stringify(screen.draft));
    if (message.working) problem = null;
    if (!screen.files.length) preview = null;
    $("preview").hidden = !preview;
    if (moved) {
      answer = null;
      showQuestions(screen);
      $("result").hidden = $("plot").hidden = $("problem").hidden = true;
      for (const pane of [$("form"), $("main"), document.documentElement]) pane.scrollTop = 0;
    }
    if (message.working) say("Working…");
    showInputs();
    showStudy();
  },
  preview(message) {
    preview = message;
    const cells = (tag, row) => element("tr", {}, ...row.map((text) => element(tag, { className: "text" }, text)));
    const table = element(
      "table", {}, element("thead", {}, cells("th", preview.names)),
      element("tbody", {}, ...preview.rows.map((row) => cells("td", row))),
    );
    $("preview").hidden = !preview.names.length;
    $("preview").replaceChildren(
      element("h3", {}, `The data as read${preview.sheet ? `, from the sheet ${preview.sheet}` : ""}`),
      ...preview.notes.map((note) => element("p", {}, note)),
      element("div", { className: "scroll", tabIndex: 0 }, table),
    );
    showInputs();
  },
  progress: ({ label, share }) => say(label, share),
  answer(message) {
    [answer, working] = [message, false];
    for (const [id, html] of Object.entries(answer.html)) $(id).innerHTML = html; // escaped by stopwise
    const sentences = [...$("sentences").querySelectorAll("p")];
    const opensList = sentences[SENTENCES_ABOVE_PLOT - 1]?.textContent.endsWith(":");
    $("more").replaceChildren(...sentences.slice(SENTENCES_ABOVE_PLOT - (opensList ? 1 : 0)));
    for (const id of ["title", "methods", "command"]) $(id).textContent = answer[id];
    const further = answer.facts.filter(([label, text]) => !states(studyFacts() ?? [], label, text));
    $("facts").replaceChildren(...factList(further));
    $("downloads").replaceChildren(...answer.downloads.map(([name, label]) => (
      element("button", { onclick: () => download(name) }, label)
    )));
    showStudy();
    $("adopt").hidden = !answer.adoptable;
    $("plot").className = "stale";
    [$("problem").hidden, $("result").hidden] = [true, false];
    say("");
    showPins(snapshot(), restore);
  },
  plot({ address }) {
    Object.assign($("plot"), { src: address, className: "", hidden: false });
  },
  problem(message) {
    [problem, answer, working] = [message, null, false];
    $("problem").textContent = problem.text;
    [$("problem").hidden, $("result").hidden] = [false, true];
    say("");
    showInputs();
    if (screen) showStudy();
    showPins(null, restore);
  },
  notice: ({ text }) => say(text),
  expected: ({ token }) => expected.get(token)(),
  file({ name, content }) {
    const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
    const link = element("a", { download: name, href: URL.createObjectURL(new Blob([bytes])) });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    say("");
  },
};

socket.onopen = () => {
  measure();
  restore(JSON.parse(sessionStorage.getItem("draft")));
};
socket.onmessage = ({ data }) => {
  const message = JSON.parse(data);
  handlers[message.kind](message);
  showBusy();
};
socket.onclose = () => {
  $("result").ariaBusy = "true";
  handlers.problem({ text: "stopwise has stopped. Run “stopwise serve” again and reload: this page keeps your design." });
};

addEventListener("resize", measure);
$("form").onsubmit = (event) => event.preventDefault();
$("design").onchange = ({ target }) => whileReading(openDesign, target);
for (const input of upload.querySelectorAll("input")) input.onchange = () => whileReading(sendFiles, input);
upload.querySelector("#forget").onclick = () => edit({ kind: "forget" });
$("save").onclick = () => download("study.toml");
$("close").onclick = () => edit({ kind: "close" });
$("reset").onclick = () => confirm("Discard this study and start again?") && restore(null);
$("adopt").onclick = () => send({ kind: "adopt" });
$("pin").onclick = () => { pin(snapshot()); showPins(snapshot(), restore); };
for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = async () => {
    await navigator.clipboard.writeText($(button.dataset.copy).textContent);
    button.textContent = "Copied";
    setTimeout(() => { button.textContent = "Copy"; }, 1500);
  };
}
