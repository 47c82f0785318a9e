// Turns a JSON Schema into fields, and what is typed in them back into data. The coordinator does the validating.
// A field that nobody touches gives back exactly the value that it started with.

import { h, redraw } from "./dom.js";
import { typedIn } from "./drafts.js";
import { field, textBox } from "./forms.js";
import { parseExactly, typeOf } from "./format.js";

// A schema may refer to itself. Past these depths, a part is a JSON box.
const deepest = 8;
const mostRefs = 4;

const jsonNumber = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** dataFields returns the fields of the named form, and a function from its changed fields to the data. With no schema, the value's shape is used. */
export function dataFields(formName, schema, value) {
  const root = editor({ formName, root: schema, refs: ["#"] }, schema, value, []);
  return { nodes: root.draw("Data"), read: (typed) => root.read(typed) ?? root.blank };
}

/** labelOf is the path of a field as a person reads it, given its name. */
export const labelOf = (name) => (name.startsWith("[") ? JSON.parse(name).map((step) => (Number.isInteger(step) ? step + 1 : step)).join(" › ") || "data" : name);

/** simplify merges a local reference and allOf into a schema, takes out the choice of null, and makes an enum of a choice of constants. */
function simplify(root, schema, hops = 0) {
  const { $ref, allOf = [], anyOf, oneOf, ...own } = typeOf(schema) === "object" && hops < deepest ? schema : {};
  const choices = (anyOf ?? oneOf)?.filter((choice) => choice.type !== "null");
  const constants = choices?.length > 1 && choices.every((choice) => choice.const !== undefined) && choices;
  const parts = [$ref?.split("/").slice(1).reduce((part, step) => part?.[step], root), ...allOf, choices?.length === 1 && choices[0]];
  const all = [...parts.filter(Boolean).map((part) => simplify(root, part, hops + 1)), own].reduce(merge);
  if (constants) Object.assign(all, { enum: constants.map((choice) => choice.const), titles: constants.map((choice) => choice.title) });
  const types = [all.type ?? (all.properties ? "object" : [])].flat();
  const nullable = all.nullable || types.includes("null") || all.enum?.includes(null) || choices?.length < (anyOf ?? oneOf)?.length;
  const rest = types.filter((type) => type !== "null");
  const shape = choices?.length > 1 ? choices : all.shape;
  const hasOneForm = rest.length === 1 && (!shape || all.properties || rest[0] !== "object");
  return { ...all, nullable, shape, ref: $ref ?? all.ref, type: hasOneForm ? rest[0] : rest.length || shape ? "any" : undefined };
}

function merge(a, b) {
  const shared = Object.keys(a.properties ?? {}).filter((key) => Object.hasOwn(b.properties ?? {}, key));
  const ofBoth = Object.fromEntries(shared.map((key) => [key, { allOf: [a.properties[key], b.properties[key]] }]));
  return {
    ...a, ...b, type: b.type ?? a.type,
    properties: (a.properties || b.properties) && { ...a.properties, ...b.properties, ...ofBoth },
    required: (a.required || b.required) && [...(a.required ?? []), ...(b.required ?? [])],
  };
}

/** An editor is {draw(label), read(typed), blank}. read gives undefined if nothing is entered, and blank is what a required field then holds. */
function editor(outer, given, value, path) {
  const schema = simplify(outer.root, given);
  const context = schema.ref ? { ...outer, refs: [...outer.refs, schema.ref] } : outer;
  const isEndless = value == null && schema.properties && schema.ref && (outer.refs.includes(schema.ref) || outer.refs.length >= mostRefs);
  const type = schema.type ?? (value == null ? "any" : typeOf(value));
  const fits = path.length < deepest && !isEndless && (value == null || typeOf(value) === type.replace("integer", "number"));
  const choices = schema.enum ?? ("const" in schema ? [schema.const] : type === "boolean" && [true, false]);
  const hasFields = type === "object" && Object.keys({ ...schema.properties, ...value }).length > 0;
  const made = !fits ? jsonEditor(schema, value, path)
    : choices ? choiceEditor(schema, value, path, choices)
    : hasFields ? objectEditor(context, schema, value, path)
    : type === "array" && !schema.prefixItems ? arrayEditor(context, schema, value, path)
    : ({ string: stringEditor, number: numberEditor, integer: numberEditor }[type] ?? jsonEditor)(schema, value, path);
  return schema.nullable ? { ...made, blank: null } : made;
}

const limitWords = { minimum: "at least", exclusiveMinimum: "above", maximum: "at most", exclusiveMaximum: "below", pattern: "matching", default: "usually" };

function caption(label, schema, hint) {
  const limits = Object.entries(limitWords).map(([keyword, words]) => schema[keyword] != null && `${words} ${JSON.stringify(schema[keyword])}`);
  return [h("b", label), [schema.title, schema.description, hint, ...limits].filter(Boolean).map((text) => ` · ${text}`)];
}

function scalar(schema, value, path, { hint, control, parse, blank }) {
  const name = JSON.stringify(path);
  return {
    blank,
    draw: (label) => field(caption(label, schema, hint), control(name)),
    read: (typed) => (!(name in typed) ? value : typed[name].trim() ? parse(typed[name], labelOf(name)) : undefined),
  };
}

const stringEditor = (schema, value, path) =>
  scalar(schema, value, path, { hint: schema.format, control: (name) => textBox({ name }, value ?? ""), parse: String, blank: value === undefined ? undefined : "" });

/** ignoreEnter keeps a half-filled form from being sent. */
function ignoreEnter(event) {
  if (event.key === "Enter") event.preventDefault();
}

const numberEditor = (schema, value, path) =>
  scalar(schema, value, path, {
    hint: schema.type === "integer" ? "a whole number" : "a number",
    control: (name) => h("input", { name, value: value == null ? null : JSON.stringify(value), autocomplete: "off", onkeydown: ignoreEnter }),
    parse(text, label) {
      if (!jsonNumber.test(text.trim())) throw new Error(`${label} must be a plain number such as 1200 or 0.5, not “${text}”`);
      return JSON.rawJSON(text.trim());
    },
  });

function choiceEditor(schema, value, path, choices) {
  const allAre = (type) => choices.every((choice) => choice === null || typeof choice === type);
  const shown = (choice) =>
    schema.titles?.[choices.indexOf(choice)] ?? (allAre("string") ? choice : allAre("boolean") ? (choice ? "yes" : "no") : JSON.stringify(choice));
  const option = (choice) => h("option", { value: JSON.stringify(choice), selected: JSON.stringify(choice) === JSON.stringify(value) }, shown(choice));
  const control = (name) => h("select", { name }, h("option", { value: "" }, "(none)"), choices.filter((choice) => choice !== null).map(option));
  return scalar(schema, value, path, { control, parse: parseExactly });
}

const jsonEditor = (schema, value, path) =>
  scalar(schema, value, path, {
    hint: schema.shape ? `as JSON that fits one of ${JSON.stringify(schema.shape)}` : "as JSON",
    control: (name) => textBox({ name, class: "id", spellcheck: "false" }, JSON.stringify(value, null, 2)),
    parse(text, label) {
      try {
        return parseExactly(text);
      } catch (error) {
        throw new Error(`${label} is not valid JSON: ${error.message}`);
      }
    },
  });

function objectEditor(context, schema, value, path) {
  const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
  const members = [...new Set([...Object.keys({ ...value, ...schema.properties }), ...(schema.required ?? [])])].map((key) => ({
    key, required: schema.required?.includes(key),
    ...editor(context, own(schema.properties, key) ?? schema.additionalProperties, own(value, key), [...path, key]),
  }));
  const others = (schema.additionalProperties || schema.patternProperties) && jsonEditor({}, undefined, [...path, "(other fields)"]);
  const assemble = (values) => Object.fromEntries(members.map(({ key, required, blank }, i) => [key, values[i] === undefined && required ? blank : values[i]]));
  return {
    blank: assemble([]),
    draw(label) {
      const all = members.map(({ key, required, draw }) => draw(schema.required && !required ? `${key} (optional)` : key));
      if (others) all.push(others.draw("An object with any other fields"));
      return path.length ? h("fieldset.group.stack", h("legend.dim", caption(label, schema)), all) : all;
    },
    read(typed) {
      const values = members.map(({ read }) => read(typed));
      const more = others ? others.read(typed) : undefined;
      if (more !== undefined && typeOf(more) !== "object") throw new Error('the other fields must be a JSON object, such as {"name": 1}');
      return value == null && [...values, more].every((member) => member === undefined) ? value : { ...assemble(values), ...more };
    },
  };
}

/** arrayEditor keeps the places of its items in the draft. A place is never used again, so removing an item renames no field. */
function arrayEditor(context, schema, value, path) {
  const name = `items ${JSON.stringify(path)}`;
  const places = JSON.parse(typedIn(context.formName)[name] ?? null) ?? (value ?? [undefined]).map(() => true);
  const items = places.flatMap((kept, i) => (kept ? { i, ...editor(context, schema.items, value?.[i], [...path, i]) } : []));
  const button = (label, changed) => {
    const onclick = ({ target }) => {
      target.form.oninput({ target: { name, value: JSON.stringify(changed) } });
      redraw();
    };
    return h("button", { type: "button", onclick }, label);
  };
  return {
    blank: [],
    draw: (label) =>
      h("fieldset.group.stack.tight", h("legend.dim", caption(label, schema)),
        items.map(({ i, draw }, n) => h("div.item", { "data-key": i }, draw(String(n + 1)), button("Remove", places.with(i, false)))),
        h("p", button("Add", [...places, true]))),
    read(typed) {
      const values = items.map(({ read }) => read(typed)).filter((item) => item !== undefined);
      return value == null && !values.length ? value : values;
    },
  };
}
