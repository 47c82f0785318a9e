// Package blackboard has the records of a board, and the [Client] with which a program
// reads and writes them.
//
// A board is an ordered list of entries, which never change. A team's [Rules] say which
// entries wake which roles. One role's work on one entry is a [Task], and an entry with no
// parent that wakes a role starts a [Run]. Each request to a model is a [Call].
//
// Package [github.com/chilpan/chilpan/blackboard/server] starts a
// coordinator; package [github.com/chilpan/chilpan/roles] runs agents.
package blackboard
