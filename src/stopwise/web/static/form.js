// Keeps the inputs in step with the form that the server describes.

import { $, arrange, element } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const NAMES = ["treatment", "control"];
const sections = new Map();
const boxes = new Map();
export const upload = $("upload").content.firstElementChild;
const suggestions = element("datalist", { id: "suggestions" });
const prior = element("figure", { id: "prior-plot", className: "wide" });
document.body.append(suggestions);

export function showForm(screen, preview, edit) {
  const shown = screen.sections.map(({ title, folded, fields }) => {
    const section = sectionFor(`${screen.draft.command} ${title}`, title, folded);
    const children = fields.map((field) => show(field, preview, edit));
    if (title === "Data" && screen.upload) children.unshift(upload);
    if (title === "Prior" && screen.prior) children.unshift(draw(screen.prior));
    arrange(section.lastChild, children);
    const set = fields.filter((field) => field.text.trim());
    section.querySelector("small")?.replaceChildren(
      set.map((field) => `${field.label}: ${field.text}`).join("; "),
    );
    return section;
  });
  arrange($("form"), shown);
  $("help").textContent = document.activeElement.closest("#form") ? document.activeElement.title : "";
  const names = screen.files;
  upload.querySelector("span").textContent = names.length > 3
    ? `${names.length} files` : names.join(", ") || screen.upload;
  upload.querySelector("#forget").hidden = !names.length;
  suggest(preview);
}

// Puts the first sentence of a message beside the input that caused it, or clears it.
export function blame(name, text) {
  for (const old of document.querySelectorAll("#form .error")) old.remove();
  for (const old of document.querySelectorAll("[aria-invalid]")) old.ariaInvalid = null;
  const control = name && $("form").querySelector(`[name="${CSS.escape(name)}"]`);
  const box = name === "data" ? upload : control && control.closest(".field");
  if (!box?.isConnected) return;
  if (control) control.ariaInvalid = "true";
  box.append(element("p", { className: "error" }, text.split(/(?<=\.) (?=[A-Z])/)[0]));
  const fold = box.closest("details");
  if (fold) fold.open = true;
}

function sectionFor(key, title, folded) {
  if (!sections.has(key)) {
    const grid = element("div", { className: "grid" });
    const summary = element("summary", {}, title, element("small"));
    sections.set(key, title ? element("details", { open: !folded }, summary, grid) : element("div", {}, grid));
  }
  return sections.get(key);
}

function show(field, preview, edit) {
  const key = `${field.scope} ${field.name} ${field.widget}`;
  if (!boxes.has(key)) boxes.set(key, make(field, edit));
  const box = boxes.get(key);
  const control = box.querySelector("[name]");
  box.classList.toggle("wide", field.wide);
  box.querySelector("label").textContent = field.label;
  control.title = field.help;
  control.disabled = Boolean(field.disabled);
  if (field.widget === "flag") {
    control.checked = (field.text || field.default) === "true";
    return box;
  }
  if (control.tagName === "SELECT") offer(control, choicesOf(field, preview));
  else control.placeholder = field.default;
  if (field.widget === "columns") offer(box.querySelector("select"), [["", "Add a column"], ...pairs(preview?.names)]);
  if (control.value !== field.text) control.value = field.text;
  if (field.widget === "lines") control.rows = field.text.split("\n").length;
  return box;
}

function make({ name, scope, widget }, edit) {
  const tag = { choice: "select", column: "select", sheet: "select", lines: "textarea" }[widget] ?? "input";
  const control = element(tag, { name, id: `input-${name}`, spellcheck: false });
  if (widget === "flag") control.type = "checkbox";
  if (NAMES.includes(name)) control.setAttribute("list", suggestions.id);
  const typing = tag !== "select" && widget !== "flag";
  control.addEventListener("input", () => {
    edit({ kind: "set", scope, name, text: widget === "flag" ? String(control.checked) : control.value }, typing);
  });
  control.addEventListener("focus", () => { $("help").textContent = control.title; });
  const box = element("div", { className: `field ${widget}` }, element("label", { htmlFor: control.id }), control);
  if (widget === "columns") {
    const picker = element("select", { ariaLabel: "Add a column" });
    picker.addEventListener("input", () => {
      const quoted = /[",]/.test(picker.value) ? `"${picker.value.replaceAll('"', '""')}"` : picker.value;
      control.value = [control.value.trim(), quoted].filter(Boolean).join(", ");
      picker.value = "";
      control.dispatchEvent(new Event("input"));
    });
    box.append(picker);
  }
  return box;
}

const pairs = (names = []) => names.map((name) => [name, name]);

function choicesOf(field, preview) {
  if (field.widget === "choice") return field.choices;
  const found = field.widget === "sheet"
    ? [["", preview?.sheet ? `Automatic (${preview.sheet})` : "Automatic"], ...pairs(preview?.sheets)]
    : [["", preview?.names.find((name) => name.toLowerCase() === field.default) ?? "–"], ...pairs(preview?.names)];
  if (field.name === "subject") found.push(["file", "Each file is one"], ["none", "Rows are independent"]);
  const absent = !found.some(([value]) => value === field.text);
  return absent ? [...found, [field.text, field.text]] : found;
}

function offer(select, choices) {
  const key = JSON.stringify(choices);
  if (select.dataset.choices === key) return;
  select.dataset.choices = key;
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
}

// Groups are values in the chosen column, or columns of their own.
function suggest(preview) {
  const column = preview?.names.indexOf($("input-group")?.value) ?? -1;
  const values = column < 0 ? preview?.names : preview.rows.map((row) => row[column]);
  offer(suggestions, pairs([...new Set(values)]));
}

function draw({ heights, ticks, label, null: zero }) {
  const shape = (tag, attributes, text = "") => {
    const made = document.createElementNS(SVG, tag);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    made.textContent = text;
    return made;
  };
  const points = heights.map((height, index) => `${(300 * index) / (heights.length - 1)},${60 - 56 * height}`);
  const picture = shape("svg", { viewBox: "0 0 300 76", role: "img", "aria-label": label });
  picture.append(
    shape("polygon", { points: `0,60 ${points.join(" ")} 300,60` }),
    shape("line", { x1: 300 * zero, x2: 300 * zero, y1: 0, y2: 62 }),
    shape("text", { x: 300 * zero, y: 73, "text-anchor": zero < 0.02 ? "start" : "middle" }, ticks[1]),
    shape("text", { x: 0, y: 73 }, zero > 0.16 ? ticks[0] : ""),
    shape("text", { x: 300, y: 73, "text-anchor": "end" }, zero < 0.84 ? ticks[2] : ""),
  );
  prior.replaceChildren(picture, element("figcaption", {}, label));
  return prior;
}
