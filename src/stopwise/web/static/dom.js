// Small helpers for making elements. Text is always set as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Leaves in place the children that are already there, so that they keep their focus.
export function arrange(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

export function factList(facts, marked = () => false) {
  return facts.map(([label, text]) => element(
    "div",
    { className: marked(label, text) ? "differs" : "" },
    element("dt", {}, label),
    element("dd", {}, text),
  ));
}

export const states = (facts, label, text) => facts.some(([a, b]) => a === label && b === text);
