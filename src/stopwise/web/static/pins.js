// Two pinned answers side by side; with one pinned, the other is the current answer.

import { $, element, factList, states } from "./dom.js";

let pins = JSON.parse(sessionStorage.getItem("pins") ?? "[]");

export function pin(snapshot) {
  keep([...pins.slice(-1), snapshot]);
}

function keep(kept) {
  pins = kept;
  sessionStorage.setItem("pins", JSON.stringify(pins));
}

export function showPins(current, restore) {
  const shown = [...pins, ...(pins.length === 1 && current ? [current] : [])];
  $("comparison").hidden = !pins.length;
  $("comparison").replaceChildren(...shown.map((one, index) => {
    const other = shown[1 - index] ?? one;
    const pinned = index < pins.length;
    const heading = element("div", { className: "heading" }, element("h3", {}, pinned ? `Pinned ${"AB"[index]}` : "Now"));
    if (pinned) {
      const unpin = () => { keep(pins.filter((kept) => kept !== one)); showPins(current, restore); };
      heading.append(
        element("button", { className: "small", onclick: () => restore(one.draft) }, "Go back to it"),
        element("button", { className: "small", onclick: unpin }, "Unpin"),
      );
    }
    const facts = factList(one.facts, (label, text) => label !== "Method" && !states(other.facts, label, text));
    return element("div", {}, heading, element("dl", {}, ...facts), element("div", { innerHTML: one.html }));
  }));
}
