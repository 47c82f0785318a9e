package schedule_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A player carries out the commands of one scenario.
type player struct {
	*world
	rules  bb.Rules
	tokens map[bb.TaskID]uint64 // of each task's last lease
	ready  index.Ready
}

// do returns an empty answer if the command's changes speak for it.
func (p *player) do(c command) (answer string, err error) {
	switch c.verb {
	case "team":
		p.rules.Result, p.rules.Reads = c.set["result"], c.list("reads")
		p.rules.Limits, p.rules.Serial, p.rules.Handover = c.limits(), bb.Serial(c.set["serial"]), c.has("handover")
		return "", nil
	case "role":
		p.rules.Roles = append(p.rules.Roles, bb.Role{
			Name: c.words[0], When: c.list("when"), Where: c.set["where"], Gather: c.list("gather"),
			Self: c.has("self"), Writes: c.set["writes"], Attempts: c.int("attempts"),
			Many: c.int("many"), VisibleTo: c.list("visible_to"), Person: c.person(), Deadline: c.duration("deadline"),
		})
		return "", nil
	case "inbox":
		return p.inbox(), nil
	case "show":
		return p.show(c.words[0], c.words[1:]), nil
	case "work":
		leased, err := p.do(command{"lease", c.words[:1], nil})
		if err != nil || leased == "nothing" {
			return "", fmt.Errorf("no task of %s is ready", c.words[0])
		}
		return p.do(command{"finish", append(strings.Fields(leased)[:1], c.words[1:]...), c.set})
	case "advance", "reopen":
		p.now = p.now.Add(must(time.ParseDuration(c.words[0])))
		if c.verb == "reopen" {
			p.close()
			p.open()
		}
	}
	err = p.step(func(s schedule.Step) (err error) {
		answer, err = p.apply(s, c)
		return err
	})
	return answer, err
}

func (p *player) apply(s schedule.Step, c command) (answer string, err error) {
	board := cmp.Or(c.set["board"], "b")
	switch c.verb {
	case "post":
		w := c.write(c.words[0])
		w.Board = board
		_, err = s.Post(w)
	case "start":
		_, err = s.Start(p.rules, c.write(c.words[0]).Entry)
	case "attach":
		err = cmp.Or(s.RequireScope(board, c.has("require-scope")), s.Attach(board, p.rules))
	case "rerun":
		_, err = s.StartRerun(protocol.Rerun{Run: id[bb.EntryID](c.words[0]), Rules: p.rules})
	case "import":
		batch := bb.Import{Board: board, Scope: c.set["scope"], Wake: c.has("wake")}
		for _, key := range c.list("keys") {
			batch.Entries = append(batch.Entries, bb.Entry{Kind: c.words[0], Key: key, Text: c.set["text"], Line: c.int("line")})
		}
		if name := c.set["document"]; name != "" {
			record := protocol.DocumentWrite{Document: protocol.Document{Name: name, Digest: c.set["keys"], Keys: c.list("keys")}, Scope: batch.Scope, Keep: c.has("keep")}
			_, err = s.ImportFiles(protocol.FileImport{Import: batch, Documents: []protocol.DocumentWrite{record}})
		} else {
			_, err = s.Import(batch)
		}
	case "retract":
		err = s.Retract(id[bb.EntryID](c.words[0]))
	case "cancel":
		err = s.Cancel(id[bb.EntryID](c.words[0]))
	case "reply":
		reply := bb.Reply{Task: id[bb.TaskID](c.words[0]), Text: c.set["text"], Data: []byte(c.set["data"]), Author: c.set["author"], Token: uint64(c.int("token"))}
		if reply.AsResult = c.has("as-result"); c.has("approve") || c.has("refuse") {
			reply.Approve = new(c.has("approve"))
		}
		err = s.Reply(reply)
	case "retry":
		retry := bb.Retry{Run: id[bb.EntryID](c.words[0]), Limits: c.limits()}
		if c.words[0][0] == 't' {
			retry.Run, retry.Task = 0, bb.TaskID(retry.Run)
		}
		_, err = s.Retry(retry)
	case "lease":
		agent := bb.Agent{ID: cmp.Or(c.set["by"], "a"), Team: cmp.Or(c.set["team"], "team"), Roles: c.words, Run: id[bb.EntryID](c.set["run"])}
		var run bb.EntryID
		run, agent.Roles = p.ready.Next(s.Tx, s.Now, agent, index.Filter{})
		t, found := s.Lease(agent, run)
		if !found {
			return "nothing", nil
		}
		p.tokens[t.ID] = t.Token
		answer = fmt.Sprintf("%s token=%d", t.ID, t.Token)
	case "renew":
		err = s.Renew(p.fence(c))
	case "delay":
		err = s.Delay(p.fence(c), c.set["for"])
	case "note":
		_, err = s.Note(p.fence(c), c.write(c.words[1]).Entry)
	case "finish":
		o := protocol.Outcome{Cannot: c.set["cannot"], Error: c.set["error"], Final: c.has("final"), Release: c.has("release")}
		for _, kind := range slices.DeleteFunc(slices.Clone(c.words[1:]), func(word string) bool { return slices.Contains(flags, word) }) {
			o.Entries = append(o.Entries, c.write(kind))
		}
		if tool := c.set["approval"]; tool != "" {
			o.Approval = &protocol.Approval{Key: tool, Tool: tool, MayHaveRun: c.set["may_have_run"], Deadline: c.duration("deadline")}
			o.Approval.Arguments = []byte(c.set["arguments"])
		}
		err = s.Finish(p.fence(c), o)
	case "reserve":
		_, err = s.Reserve(p.fence(c), s.Tx.PackReceipt(bb.Receipt{Call: bb.Call{Reserved: c.usage()}, Request: c.set["request"]}))
	case "settle":
		state := bb.CallState(cmp.Or(c.set["state"], "done"))
		err = s.Settle(protocol.Settlement{Call: id[bb.CallID](c.words[0]), State: state, Usage: c.usage()}, store.PackReply(bb.Response{Reply: c.set["reply"]}))
	case "reopen":
		s.Reopen()
		s.Tick()
	case "advance":
		if !c.has("no-tick") {
			s.Tick()
		}
	default:
		err = fmt.Errorf("unknown command %q", c.verb)
	}
	return answer, err
}

func (p *player) fence(c command) protocol.Fence {
	task := id[bb.TaskID](c.words[0])
	return protocol.Fence{Task: task, Token: cmp.Or(uint64(c.int("token")), p.tokens[task])}
}

// flags are the bare words of finish that are not kinds.
var flags = []string{"final", "release", "pinned", "system"}

func (c command) write(kind string) bb.Write {
	w := bb.Write{Entry: bb.Entry{
		Board: c.set["board"], Kind: kind, Text: c.set["text"], Data: []byte(c.set["data"]), Key: c.set["key"],
		Scope: c.set["scope"], Parent: id[bb.EntryID](c.set["parent"]), Author: c.set["author"],
		Tags: c.list("tags"), VisibleTo: c.list("visible_to"), Pinned: c.has("pinned"), System: c.has("system"),
	}}
	for _, cited := range c.list("cites") {
		w.Cites = append(w.Cites, id[bb.EntryID](cited))
	}
	if c.set["if"] != "" {
		w.IfVersion = new(c.int("if"))
	}
	return w
}

func (p *player) inbox() string {
	var asks []string
	p.read(func(tx *store.Tx) {
		for t := range tx.Inbox(0) {
			if ask, err := (schedule.Step{Tx: tx}).Ask(t); err == nil {
				asks = append(asks, fmt.Sprint(ask.ID, " ", ask.Reason))
			}
		}
	})
	return strings.Join(asks, ", ")
}

func (c command) person() *bb.Contract {
	if !c.has("person") {
		return nil
	}
	return &bb.Contract{Schema: []byte(c.set["schema"]), Words: [2]int{0, c.int("words")}, Headings: c.list("headings"), Cite: c.has("cite")}
}

func (c command) limits() bb.Limits {
	return bb.Limits{
		Tasks: c.int("tasks"), Depth: c.int("depth"), Tokens: c.int("tokens"), Cost: c.float("cost"),
		Time: c.duration("time"),
	}
}

func (c command) duration(name string) time.Duration {
	return must(time.ParseDuration(cmp.Or(c.set[name], "0")))
}

func (c command) usage() bb.Usage {
	return bb.Usage{PromptTokens: c.int("tokens"), Cost: c.float("cost")}
}

func (c command) has(flag string) bool { return slices.Contains(c.words, flag) }
func (c command) int(name string) int  { return int(c.float(name)) }

func (c command) float(name string) float64 {
	return must(strconv.ParseFloat(cmp.Or(c.set[name], "0"), 64))
}

func (c command) list(name string) []string {
	return strings.FieldsFunc(c.set[name], func(r rune) bool { return r == ',' })
}

func id[ID ~uint64](text string) ID {
	return ID(must(strconv.ParseUint(cmp.Or(text, "e0")[1:], 10, 64)))
}

// must is for what only a mistyped scenario can get wrong.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
