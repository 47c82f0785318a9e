// All that a page shows is named in its URL: #/section/id/tab?query.

const sections = { e: "entries", t: "tasks", c: "calls" };

let visit = 0;
addEventListener("hashchange", () => visit++);

/** currentRoute reads the URL. Its visit differs each time that the reader comes to a URL. */
export const currentRoute = () => parseRoute(location.hash);

export function parseRoute(hash) {
  const [, path, search] = hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const [section = "", id = "", tab = ""] = path.split("/").map(decode);
  return { section, id, tab, path, visit, query: Object.fromEntries(new URLSearchParams(search)) };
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

/** conversationHref is the page of a scope. */
export const conversationHref = (board, scope) => href(["boards", board, "conversation"], { scope });

/** amend is a route's URL with some of its query changed. */
export const amend = (route, changes) => `#/${route.path}${queryString({ ...route.query, ...changes })}`;
