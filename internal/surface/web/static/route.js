// All that a page shows is named in its URL: #/section/id/tab?query.

const sections = { e: "entries", t: "tasks", c: "calls" };

export function currentRoute() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const [section = "", id = "", tab = ""] = path.split("/").map(decode);
  return { section, id, tab, path, query: Object.fromEntries(new URLSearchParams(search)) };
}

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** queryString leaves out what is empty. */
export function queryString(query) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return search && `?${search}`;
}

export const href = (parts, query = {}) => `#/${parts.filter(Boolean).map(encodeURIComponent).join("/")}${queryString(query)}`;

/** itemHref is the page of an entry, a task or a call. */
export const itemHref = (id, query) => href([sections[id[0]], id], query);

/** amend is a route's URL with some of its query changed. */
export const amend = (route, changes) => `#/${route.path}${queryString({ ...route.query, ...changes })}`;
