// What a person can do to a run or a task: cancel, retry, rerun, and finish it by hand.

import { may, post } from "../api.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { field, form, status } from "../forms.js";
import { href } from "../route.js";

/** isClosed reports whether a run can no longer be retried or corrected. */
export const isClosed = (run) => Boolean(run.last_rerun) || run.state === "cancelled";

/** finishAdvice gives the command that works a run, after the reason to use it. */
export const finishAdvice = (id, why) =>
  h("div.note.waiting.stack.tight.finish", { "data-key": "finish" },
    h("p", why, " Start one, or finish the run with this command. FILE is its team's file, or the name of a built-in team."),
    h("pre", `coordinator run --team FILE --resume ${id}`));

export const howToFinish = (run) => run.lacks_agent && finishAdvice(run.id, `This run of team ${run.team} cannot go on: ${run.reason}.`);

/**
 * action is a button that opens into what it will do, and a second button that does it. The occasion tells it from
 * the same action at another time, which must not be taken for that one sent again.
 */
const action = (label, id, { send, confirm, occasion = "" }, ...content) =>
  h("details.action", { name: "action", "data-key": label },
    h("summary.button", `${label}…`),
    form(`${label} ${id} ${occasion}`, { title: `The request to ${label.toLowerCase()} ${id}`, send },
      h("div.card", h("div.stack", content, h("p", h("button.primary", confirm)), status()))));

export function runActions({ run, rules, tasks }) {
  if (!may("admin")) return null;
  const isOpen = ["running", "waiting"].includes(run.state);
  return h("div.row.actions", { "data-key": "actions" },
    isOpen && cancel(run),
    !isClosed(run) && (run.failed > 0 || run.state === "limit") && retryRun(run, rules.limits, tasks),
    !isOpen && rerun(run));
}

const cancel = ({ id, open }) =>
  action("Cancel", id, { confirm: "Cancel the run", send: async ({ key }) => `The run is ${(await post(`runs/${id}/cancel`, {}, key)).state}.` },
    h("p", `This stops ${plural(open, "open task")}. What has been written or done stays. A cancelled run cannot be retried, only rerun.`));

const units = { time: ["minutes", 60e9], cost: ["", 1], tokens: ["", 1], tasks: ["", 1], depth: ["", 1] };

/** retryRun asks for a higher value of the limit that stopped the run, if one did. A daily cap is not the run's own. */
function retryRun({ id, state, reason, failed }, limits, tasks) {
  const limit = state === "limit" && reason.match(/^stopped at limits\.(time|cost|tokens|tasks|depth)\b/)?.[1];
  const [unit, scale] = units[limit] ?? [];
  const doubled = limit && String((2 * limits[limit]) / scale);
  const send = async ({ fields, key }) => {
    const to = Number(fields.limit ?? doubled) * scale;
    await post(`runs/${id}/retry`, limit ? { limits: { [limit]: limit === "cost" ? to : Math.round(to) } } : {}, key);
    return "The run has been reopened.";
  };
  const ended = [...tasks.values()].filter((task) => state === "limit" || task.state === "failed");
  const occasion = ended.reduce((latest, task) => Math.max(latest, Date.parse(task.finished) || 0), 0);
  return action("Retry", id, { confirm: "Retry the run", send, occasion },
    h("p", state === "limit" ? "The tasks that the limit stopped" : `The ${plural(failed, "task")} that failed`,
      " will be worked again. So will the gathers above, whose outputs are retracted."),
    limit && field(`Raise limits.${limit} to${unit && `, in ${unit}`}`,
      h("input", { name: "limit", type: "number", step: "any", min: 0, required: true, value: doubled })));
}

export function retryTask({ run }, { id, state, finished }) {
  if (!may("admin") || state !== "failed" || isClosed(run) || run.state === "limit") return null;
  const send = ({ key }) => post(`tasks/${id}/retry`, {}, key).then(() => "The task has been reopened.");
  return action("Retry", id, { confirm: "Retry the task", send, occasion: finished },
    h("p", "This task will be worked again. So will the gathers above it, whose outputs are retracted."));
}

function rerun({ id }) {
  const send = async ({ key }) => {
    const from = location.hash;
    const { id: next } = await post(`runs/${id}/rerun`, {}, key);
    if (location.hash === from) location.hash = href(["runs", next]);
  };
  return action("Rerun", id, { confirm: "Rerun the goal", send },
    h("p", "This works the goal again on what the boards hold now, and pays only for the calls that differ. ",
      "It reads no files: for those, use ", h("code", `coordinator rerun ${id}`), "."));
}
