package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// limitedOps are the requests that a limited caller may make, each with the rights of which its token needs
// one. Each of them passes what it reads and writes through a viewer, or needs a lease, or returns nothing
// of any entry. All others are refused, even to an admin, so a new request is closed until it is listed here.
var limitedOps = map[wire.Op][]bb.Right{
	wire.Seq:      {bb.RightRead, bb.RightPost, bb.RightReply, bb.RightWork},
	wire.Removals: {bb.RightRead, bb.RightPost, bb.RightReply, bb.RightWork},

	wire.Agents:       {bb.RightRead},
	wire.Boards:       {bb.RightRead},
	wire.Calls:        {bb.RightRead},
	wire.Changes:      {bb.RightRead},
	wire.Compare:      {bb.RightRead},
	wire.Entries:      {bb.RightRead},
	wire.Entry:        {bb.RightRead},
	wire.Query:        {bb.RightRead},
	wire.Retrieve:     {bb.RightRead},
	wire.Runs:         {bb.RightRead},
	wire.Search:       {bb.RightRead},
	wire.Sources:      {bb.RightRead},
	wire.Spent:        {bb.RightRead},
	wire.Stale:        {bb.RightRead},
	wire.StaleSources: {bb.RightRead},
	wire.Tasks:        {bb.RightRead},
	wire.Timers:       {bb.RightRead},

	wire.Queues: {bb.RightRead, bb.RightWork},
	wire.Rules:  {bb.RightRead, bb.RightWork},
	wire.Run:    {bb.RightRead, bb.RightWork},
	wire.Task:   {bb.RightRead, bb.RightWork},

	wire.Post:  {bb.RightPost},
	wire.Start: {bb.RightPost},

	wire.AskInputs: {bb.RightReply},
	wire.AskStatus: {bb.RightReply},
	wire.Correct:   {bb.RightReply},
	wire.Inbox:     {bb.RightReply},
	wire.Reply:     {bb.RightReply},

	wire.Announce: {bb.RightWork},
	wire.Finish:   {bb.RightWork},
	wire.Lease:    {bb.RightWork},
	wire.LeaseOf:  {bb.RightWork},
	wire.Material: {bb.RightWork},
	wire.Renew:    {bb.RightWork},

	wire.Attach:       {bb.RightAdmin},
	wire.Cancel:       {bb.RightAdmin},
	wire.CreateToken:  {bb.RightAdmin},
	wire.Erase:        {bb.RightAdmin},
	wire.Import:       {bb.RightAdmin},
	wire.Receipt:      {bb.RightAdmin},
	wire.RequireScope: {bb.RightAdmin},
	wire.Rerun:        {bb.RightAdmin},
	wire.Retract:      {bb.RightAdmin},
	wire.Retry:        {bb.RightAdmin},
	wire.RevokeToken:  {bb.RightAdmin},
	wire.Tokens:       {bb.RightAdmin},
}

// assistantOps are those of them that an assistant may make, whatever its token.
var assistantOps = []wire.Op{
	wire.Entry, wire.Entries, wire.Search, wire.Retrieve, wire.Query, wire.Sources, wire.StaleSources, wire.Compare, wire.Run, wire.Runs, wire.Task,
	wire.Rules, wire.Post, wire.Start, wire.Cancel, wire.Lease, wire.Renew, wire.Material, wire.Finish, wire.Announce,
}

// A caller is a [protocol.Caller] whose token has been looked up. A nil one has no limits.
type caller struct {
	bb.Token       // with the Scope of an assistant's server, if it has none of its own
	assistant bool // it sees one scope even if Scope is empty, and no more of it for being an admin
	leases    []protocol.Fence
}

// answerLimited serves a request of a limited caller. What it reads by way of one lease it
// could quote under any, so each of its tasks counts as having been shown that.
func (r request) answerLimited(op wire.Op, in wire.Pair[protocol.Caller, json.RawMessage]) (any, error) {
	c, err := r.identify(in.For)
	switch rights := limitedOps[op]; {
	case err != nil:
		return nil, err
	case rights == nil || c.assistant && !slices.Contains(assistantOps, op):
		return nil, c.refuse("the request %q is not open to you", op)
	case !c.May(rights...):
		return nil, protocol.LacksRight(c.Token, rights...)
	}
	if r.token, r.shown = c.Token, new([]bb.Entry); !c.seesAll() || c.bounded() {
		r.caller = c
	}
	answer, err := api[op](r, in.With)
	if err != nil || len(*r.shown) == 0 {
		return answer, err
	}
	for _, fence := range c.leases {
		t, err := reading(c.leased)(r, fence)
		if err == nil {
			err = r.recordShown(t, *r.shown...)
		}
		if err != nil && !errors.Is(err, bb.ErrLeaseLost) {
			return nil, err
		}
	}
	return answer, nil
}

// identify looks the token up for every request, so that none is answered after it has ended.
func (r request) identify(given protocol.Caller) (_ *caller, err error) {
	c := &caller{protocol.Owner().Token, !given.TokenOnly, given.Leases}
	if given.Token != "" || given.TokenOnly {
		if c.Token, err = r.validToken(given.Token); err != nil {
			return nil, err
		}
	}
	err = c.confine(new(string), &given.Scope)
	c.Scope = given.Scope
	return c, err
}

// refuse says that the caller may not do something. An assistant with the folder's token has only made a mistake.
func (c *caller) refuse(format string, args ...any) error {
	if c.Name == "" {
		return bb.ErrInvalid.With(format, args...)
	}
	return bb.ErrForbidden.With(format, args...)
}

// seesAll reports whether the caller sees all that is within its board and scope: receipts,
// reasons, entries that have ended, and those for some roles only.
func (c *caller) seesAll() bool { return c == nil || !c.assistant && c.May(bb.RightAdmin) }

func (c *caller) everyScope() bool { return c == nil || !c.assistant && c.Scope == "" }

func (c *caller) bounded() bool { return c != nil && (c.Board != "" || !c.everyScope()) }

func (c *caller) onBoard(board string) bool { return c == nil || c.Board == "" || c.Board == board }

// reaches reports whether a scope of a board is the caller's own. It may only read the shared entries beside those.
func (c *caller) reaches(board, scope string) bool {
	return c.onBoard(board) && (c.everyScope() || scope == c.Scope)
}

// confine fills in the board and scope that a request leaves out, and refuses those that are not the caller's.
func (c *caller) confine(board, scope *string) error {
	if c == nil {
		return nil
	}
	*board, *scope = cmp.Or(*board, c.Board), cmp.Or(*scope, c.Scope)
	switch {
	case !c.onBoard(*board):
		return c.refuse("token %s reaches only board %s", c.Name, c.Board)
	case c.Scope != "" && *scope != c.Scope:
		return c.refuse("token %s reaches only scope %q", c.Name, c.Scope)
	}
	return nil
}

// checkBoard refuses a board that is not the caller's, whether or not it exists.
func (c *caller) checkBoard(name string) error { return c.confine(&name, new(string)) }

// checkWholeBoard refuses a caller what concerns a whole board, unless it reaches every scope of it.
func (c *caller) checkWholeBoard(name string) error {
	if !c.everyScope() {
		return c.refuse("that needs a token for the whole board, and token %s reaches only scope %q", c.Name, c.Scope)
	}
	return c.checkBoard(name)
}

// admits reports whether an entry's scope and visible_to let the caller see it.
func (c *caller) admits(e bb.Entry) bool {
	reader := bb.Reader{Scope: c.Scope}
	if c.everyScope() {
		reader.Scope = e.Scope
	}
	if c.seesAll() {
		return access.InScope(reader, e)
	}
	return access.Sees(reader, e)
}

// reader returns the reader that a search or a view asks to be, if the caller sees all that it does. An assistant has one of its own.
func (c *caller) reader(asked bb.Reader) (bb.Reader, error) {
	switch {
	case c == nil:
		return asked, nil
	case c.assistant:
		return bb.Reader{Scope: c.Scope}, nil
	case asked.Role != "" && !c.seesAll():
		return asked, c.refuse("token %s may not read as a role; that needs the right admin", c.Name)
	case !c.everyScope():
		asked.Run = 0 // its unscoped entries would count in the scores
	}
	err := c.confine(new(string), &asked.Scope)
	return asked, err
}
