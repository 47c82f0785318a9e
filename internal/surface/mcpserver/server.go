// Package mcpserver offers the board to coding assistants as MCP tools. It is a
// client of the board, and the coordinator limits what it sees. tools.tmpl holds
// the instructions and tool descriptions.
package mcpserver

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Options say what the tools work on, and within which bounds.
type Options struct {
	// Board is used by calls that name none.
	Board string
	// Scope is the scope of every write. No call sees into another scope.
	Scope string
	// Teams are files or built-in names, offered beside the built-in teams. A call
	// can only pick among them, since a team file can run commands.
	Teams []string
	// Budget is the most tokens of any reply. A call may ask for fewer.
	Budget int
	// Hold is how long a lease is kept after the assistant last took or renewed it.
	Hold time.Duration
	// Slots is how many tasks of each run are worked here at once. Zero leaves them to agents.
	Slots int

	Version string
	Logger  *zap.Logger
}

// Validate reports the first option that [New] would refuse. It does not load Teams.
func (o Options) Validate() error {
	switch {
	case o.Budget < minBudget:
		return bb.ErrInvalid.With("the budget of a reply must be at least %d tokens", minBudget)
	case o.Hold <= 0:
		return bb.ErrInvalid.With("the time to hold a lease must be above zero")
	case o.Slots < 0:
		return bb.ErrInvalid.With("the number of slots must not be negative")
	}
	return cmp.Or(bb.CheckName("board", o.Board), bb.Entry{Kind: defaultKind, Scope: o.Scope}.Validate())
}

// A Server answers any number of assistants.
type Server struct {
	board   protocol.Client
	options Options
	teams   map[string]*team.Team
	mcp     *mcp.Server
	needs   map[string]bb.Right // by tool
	bearer  protocol.Bearer     // whose clients it answers
	runner  *Server             // works their runs, which go on when a token ends
	tokens  *protocol.TokenWatch

	lifetime context.Context // bounds calls, and the leases and runs that outlast them
	stop     context.CancelFunc
	active   sync.WaitGroup

	mu          sync.Mutex
	assignments map[string]*assignment   // by name
	working     map[bb.EntryID]bool      // runs
	bearers     map[string]*bearerServer // by the hash of their token
}

// New returns a server that works until ctx ends or it is closed. It makes no request.
func New(ctx context.Context, board *bb.Client, o Options) (*Server, error) {
	teams, err := loadTeams(o.Teams)
	if err = cmp.Or(o.Validate(), err); err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, zap.NewNop())
	return newServer(ctx, protocol.Of(board), o, teams, protocol.Owner()), nil
}

func newServer(ctx context.Context, board protocol.Client, o Options, teams map[string]*team.Team, bearer protocol.Bearer) *Server {
	s := &Server{
		board: board, options: o, teams: teams, needs: map[string]bb.Right{}, bearer: bearer, tokens: board.WatchTokens(),
		assignments: map[string]*assignment{}, working: map[bb.EntryID]bool{}, bearers: map[string]*bearerServer{},
	}
	s.runner = s
	s.lifetime, s.stop = context.WithCancel(ctx)
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "chilpan", Version: cmp.Or(o.Version, "devel")}, &mcp.ServerOptions{
		Instructions: render("instructions", o),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	s.mcp.AddReceivingMiddleware(s.enforceBudget, s.listOnlyAllowed, dropBlanks)
	s.addTools()
	return s
}

// Close ends the sessions, and returns once every task has been handed back. Call
// it before the client of the board is closed.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	for session := range s.mcp.Sessions() {
		_ = session.Close() // its client may have gone
	}
	s.active.Wait()
}

// beginCall registers a call that Close must wait for, or returns false if the server
// is stopping. The caller ends the call with s.active.Done.
func (s *Server) beginCall() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return false
	}
	s.active.Add(1)
	return true
}
