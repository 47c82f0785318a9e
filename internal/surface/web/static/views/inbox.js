// The inbox: all that waits for a person, or that of one run or one task.

import { getInbox } from "../api.js";
import { h } from "../dom.js";
import { inbox } from "../live.js";
import { card, empty, heading, idLink, paged } from "../parts.js";
import { href } from "../route.js";
import { askList, outcomeOf } from "./ask.js";
import { lostCorrections } from "./draft.js";

const size = 10;

export async function inboxPage(route) {
  await getInbox(); // A token that may not reply is told so, and not that nothing waits.
  const all = await inbox();
  const { run } = route.query;
  const concerns = (ask) => (!route.id || ask.id === route.id) && (!run || ask.run === run);
  const [offered, pager] = paged(route, all.filter(concerns), { size });
  const asks = await askList(route, { all, offered, concerns, room: size });
  const none = async () =>
    route.id ? empty(`Task ${route.id} asks nothing now`, [await outcomeOf(route), ". See ", idLink(route.id), "."])
      : empty("Nothing waits for you", "Questions for a person, tools that need approval, calls whose outcome is unknown and escalations arrive here.");
  return [
    heading(route.id || run ? [h("a", { href: href(["inbox"]) }, "Inbox")] : [], route.id || (run ? `Run ${run}` : "Inbox")),
    h("div.stack.inbox", await lostCorrections(), asks, !offered.length && !(route.id && asks.length) && card("", await none()), pager),
  ];
}
