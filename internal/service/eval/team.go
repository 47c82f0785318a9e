package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// defaultRunTime replaces the default of limits.time, so that a slow model does not score as a wrong one.
const defaultRunTime = 24 * time.Hour

// askTeam runs the team on a question, unless the journal has its reply.
func (e *teamEval) askTeam(ctx context.Context, s *tempBoard, q *question, v variant) (reply, error) {
	about := subject{Way: WayTeam, Team: e.team.Name, Question: q.text}
	return e.journal.once(digest(e.digest, s.digest, v.name, q.goal(), q.turns), about, func() (reply, error) {
		rules := e.team.Rules()
		rules.Reads, rules.Limits.Time = []string{entriesBoard}, cmp.Or(e.team.Declared.Limits.Time, defaultRunTime)
		// Each question gets a new board, so none sees the history or the outputs of another.
		goal, err := s.play(ctx, q)
		if err != nil {
			return reply{}, err
		}
		run, err := runs.Start(ctx, s.client, rules, goal)
		if err == nil {
			run, err = s.client.Wait(ctx, run.ID)
		}
		if err != nil {
			return reply{}, err
		}
		return s.replyOf(ctx, run)
	})
}

// teamDigest identifies what a team's replies depend on, beside the question and the entries: its
// file, the models that this names, and the program, which holds the prompts and the search. The
// file's path counts too, since copies in two folders run the commands that lie beside them.
func teamDigest(t Team) (string, error) {
	var models []team.Model
	for _, name := range t.RoleNames() {
		models = append(models, t.Roles[name].Models()...)
	}
	if t.Embeds() {
		models = append(models, t.Embeddings.Model)
	}
	program, err := programDigest()
	if err != nil {
		return "", fmt.Errorf("identify this program for --resume: %w", err)
	}
	parts := []string{program, t.Name, t.Declared.File}
	for _, m := range models {
		client, err := m.NewClient()
		if err != nil {
			return "", err
		}
		settings, err := requestDigest(client, llm.Request{})
		if err != nil {
			return "", err
		}
		parts = append(parts, settings, m.Tokenizer)
	}
	return digest(parts), nil
}

func programDigest() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func (s *tempBoard) replyOf(ctx context.Context, run bb.Run) (reply, error) {
	receipts, err := s.receipts(ctx, run)
	if err != nil {
		return reply{}, err
	}
	r := reply{Usage: run.Usage, State: run.State, Reason: run.Reason, outage: outage(run, receipts)}
	r.Shown, r.Room = s.shown(receipts)
	if run.Result == 0 {
		return r, nil
	}
	result, err := s.client.Entry(ctx, run.Result)
	if err != nil {
		return r, err
	}
	r.Text = result.Content()
	r.Cited, err = s.citedBy(ctx, result)
	return r, err
}

// receipts are those of a run's calls, oldest first and without the probes.
func (s *tempBoard) receipts(ctx context.Context, run bb.Run) ([]bb.Receipt, error) {
	var receipts []bb.Receipt
	for call, err := range s.client.Calls(ctx, bb.Filter{Run: run.ID}) {
		if err != nil {
			return nil, err
		}
		if call.Purpose == gate.PurposeProbe {
			continue
		}
		r, err := s.client.Receipt(ctx, call.ID)
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, r)
	}
	return receipts, nil
}

// outage says how the provider failed, if one of a run's tasks ended in an outage.
func outage(run bb.Run, receipts []bb.Receipt) string {
	if run.State == bb.RunDone {
		return ""
	}
	later := map[bb.TaskID]bool{}
	for _, r := range slices.Backward(receipts) {
		if !later[r.Task] && isOutage(r.Failure, r.Reason) {
			return r.Reason
		}
		later[r.Task] = true
	}
	return ""
}

// shown returns the chunks in the views of a run, each once and in the order of first showing.
// Room is the tokens that they took, and those that the fullest view with a search left unused.
func (s *tempBoard) shown(receipts []bb.Receipt) (shown []bb.Placement, room int) {
	var unused []int
	for _, r := range receipts {
		for _, p := range r.Included {
			switch i := slices.IndexFunc(shown, func(other bb.Placement) bool { return other.ID == p.ID }); {
			case !s.has(p.ID):
			case i < 0:
				shown, room = append(shown, p), room+p.Tokens
			case shown[i].Cut && p.Tokens > shown[i].Tokens:
				shown[i], room = p, room+p.Tokens-shown[i].Tokens
			}
		}
		if r.Reach.Limit > 0 {
			budget := min(r.Budget, cmp.Or(r.Window, r.Budget))
			unused = append(unused, int(float64(budget-r.Layers["reply"])/r.Scale)-r.Slack-r.Tokens)
		}
	}
	if len(unused) > 0 {
		room += max(slices.Min(unused), 0)
	}
	return shown, room
}

// citedBy follows citations through what the team wrote, down to the chunks. Unlike
// Client.Sources it always stops at a chunk, and never at an entry of the team that names a
// source.
func (s *tempBoard) citedBy(ctx context.Context, result bb.Entry) ([]bb.EntryID, error) {
	var cited []bb.EntryID
	seen := map[bb.EntryID]bool{}
	for ids := slices.Clone(result.Cites); len(ids) > 0; ids = ids[1:] {
		id := ids[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		if s.has(id) {
			cited = append(cited, id)
			continue
		}
		e, err := s.client.Entry(ctx, id)
		if err != nil {
			return nil, err
		}
		ids = append(ids, e.Cites...)
	}
	return cited, nil
}
