// Package blackboard holds Chilpan's vocabulary and the client that every
// program uses to reach a coordinator.
//
// A board is an ordered set of immutable entries. A team's [Rules] say which
// entries wake which roles. Each waking is a [Task], and an entry that woke a
// role starts a [Run]. An agent takes a [Lease] on a task, reads its
// [Material], records each model [Call], and ends with an [Outcome].
//
// Package [github.com/chilpan/chilpan/blackboard/server] starts a
// coordinator; package [github.com/chilpan/chilpan/roles] runs agents.
package blackboard
