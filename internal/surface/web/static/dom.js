// Builds and updates the page. A string only ever becomes a text node or an attribute's value, never markup.

// A direction override would make text read otherwise than a model was given it, so it is spelled out.
const plain = (child) =>
  typeof child === "string" ? child.replace(/[\u202d\u202e]/g, (override) => `\\u{${override.codePointAt(0).toString(16)}}`) : child;

const fill = (element, attributes, children) => {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0).map(plain));
  return element;
};

const builder = (create) => (selector, ...rest) => {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return fill(create(tag), { ...attributes, class: [...classes, attributes.class].filter(Boolean).join(" ") || null }, rest);
};

/** h("a.chip", {href}, "text", nodes) makes an element. The attributes are optional, and empty children are skipped. */
export const h = builder((tag) => document.createElement(tag));

/** svg is h for drawings. */
export const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

/** redraw asks for the page to be drawn again. */
export const redraw = () => dispatchEvent(new Event("redraw"));

// The field that has been typed in since the URL last changed. Drawing that URL must not undo the typing.
let typing = null;
addEventListener("input", ({ target }) => (typing = target));
addEventListener("hashchange", () => (typing = null));

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/**
 * patch makes parent's children look like nodes, and keeps every element that it can. So focus, scrolling, a selection
 * and half-typed text outlast a live update. Siblings that come and go need a data-key. An element with data-managed is
 * left as it is, for other code to fill.
 */
export function patch(parent, nodes) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const kept = nodes.map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const gone of spare.values()) gone.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  if (old.hasAttribute("data-managed")) return old;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // What is open is the reader's choice.
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    if (name === "value" && old !== typing) old.value = value ?? "";
    if (name === "selected") old.selected = value !== null;
  }
  for (const handler of ["onclick", "onsubmit", "oninput", "onkeydown"]) old[handler] = fresh[handler];
  patch(old, [...fresh.childNodes]);
  return old;
}
