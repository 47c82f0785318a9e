// Package roles reads team files and runs agents.
//
// [Load] or [Parse] turns a team file into a [Team], whose Rules go to the
// coordinator. An [Agent] leases that team's tasks. For each it derives a view,
// has a model or a program answer, validates the answer, and commits it.
// [Agent.Run] sees one goal through, and [Agent.Work] serves until it is stopped.
//
// Your own code joins a team through "engine: external" in the team file. Give
// the agent a [Func] for each such role, and a [ToolFunc] for each such tool.
package roles
