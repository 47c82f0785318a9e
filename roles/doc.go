// Package roles reads team files and runs agents.
//
// [Load] turns a team file into a [Team], whose Rules go to the coordinator. An
// [Agent] leases that team's tasks. For each it derives a view, has a model or
// a program answer, validates the answer, and commits it.
package roles
