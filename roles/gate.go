package roles

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/llm"
)

const (
	// maxTries bounds the sends of one call when the server has a passing fault.
	maxTries = 3
	// maxRefits bounds how often a call is made smaller after it proved too large.
	maxRefits = 3
	// maxQueryBytes is how much of a long query a receipt repeats.
	maxQueryBytes = 2000
)

// A call is a model request before it is fitted to its budget. Every request that
// an agent makes starts as one and leaves through [job.send].
type call struct {
	purpose   string
	endpoint  *endpoint
	reading   *reading
	view      contextview.Request
	turns     []llm.Message // follow the view
	tools     []llm.Tool
	repairs   int  // how often a rejected reply is sent back
	ownInputs bool // the view holds the task's entry and inputs, which may be condensed

	// schema, if set, returns the format of the reply to a view.
	schema func(contextview.View) json.RawMessage
	// accept judges the reply. Its error is a rejection.
	accept func(llm.Reply, contextview.View) error
}

// A rejection is a reply that will not do, and what to tell the model about it.
type rejection struct {
	problem string
	reply   string
}

func (r *rejection) Error() string { return r.problem }

// A fitted call is known to be within its budget.
type fitted struct {
	view    contextview.View
	request llm.Request
	tokens  int // of the prompt, by our counter
	scale   float64
}

// fit is the gate. It derives the view, counts the whole request, and derives a
// smaller view for as long as that is over.
func (c call) fit() (fitted, error) {
	client, scale := c.endpoint.client, c.endpoint.scale()
	room := int(float64(c.view.Budget-c.view.Reply) / scale)
	request := func(v contextview.View) llm.Request {
		messages := []llm.Message{{Role: "system", Content: v.System}, {Role: "user", Content: v.User}}
		r := llm.Request{Messages: append(messages, c.turns...), Tools: c.tools, MaxTokens: c.view.Reply}
		if c.schema != nil {
			r.Schema = c.schema(v)
		}
		return r
	}
	wanted := c.view
	wanted.Budget, wanted.Overhead = room+wanted.Reply, client.Count(request(contextview.View{}))
	for {
		v, err := contextview.Build(wanted, client.Counter())
		if err != nil {
			return fitted{}, err
		}
		f := fitted{view: v, request: request(v), scale: scale}
		if f.tokens = client.Count(f.request); f.tokens <= room {
			return f, nil
		}
		wanted.Overhead = max(f.tokens-v.Tokens, wanted.Overhead+1)
	}
}

// send makes the call, and makes it again after a rate limit or a passing fault.
// It returns nil once a reply is accepted.
func (j *job) send(ctx context.Context, c call) error {
	for faults, limited := 0, 0; ; {
		if err := sleep(ctx, c.endpoint.pause()); err != nil {
			return err
		}
		f, err := c.fit()
		if c.ownInputs && (err != nil || j.condensed != nil) {
			f, err = j.fitTask(ctx, c)
		}
		if err != nil {
			return err
		}
		err = j.exchange(ctx, c, f)
		failure, ok := errors.AsType[*llm.Error](err)
		switch {
		case !ok:
			return err
		case failure.Class == llm.Fatal, failure.Class == llm.Overflow:
			return final{err}
		case failure.Class == llm.RateLimited:
			limited++
			wait := cmp.Or(failure.RetryAfter, backOff(limited))
			j.log.Warn("rate limited", zap.Duration("wait", wait))
			c.endpoint.holdOff(wait)
		case failure.Class == llm.Unreachable, failure.Class == llm.Transient && failure.Status != 0:
			if faults++; faults == maxTries {
				return err
			}
			c.endpoint.holdOff(cmp.Or(failure.RetryAfter, backOff(faults)))
		default:
			return err // such as a time-out, which is too slow to repeat within an attempt
		}
	}
}

// backOff starts at a quarter of a second and doubles up to 32 seconds.
func backOff(failures int) time.Duration { return 125 * time.Millisecond << min(failures, 8) }

// exchange is one request: reserved and stored, sent, judged and settled.
func (j *job) exchange(ctx context.Context, c call, f fitted) error {
	receipt, err := c.receipt(f)
	if err != nil {
		return final{err}
	}
	if c.ownInputs {
		receipt.Included = slices.Concat(c.reading.playbookAccount(c.endpoint.client.Counter()), receipt.Included)
		if j.condensed != nil {
			j.condensed.account(&receipt, c.reading)
		}
	}
	var id bb.CallID
	if err := whileBusy(ctx, func() (err error) {
		id, err = j.board.Reserve(ctx, j.lease.Fence, receipt)
		return err
	}); err != nil {
		return err
	}
	reply, err := c.endpoint.client.Send(ctx, f.request)
	c.endpoint.observe(f.tokens, reply.PromptTokens)
	report := bb.Settlement{Call: id, State: bb.CallDone, Reply: string(reply.Raw)}
	report.Usage = c.endpoint.usage(
		cmp.Or(reply.PromptTokens, receipt.Reserved.PromptTokens),
		cmp.Or(reply.CompletionTokens, receipt.Reserved.CompletionTokens))

	failure, _ := errors.AsType[*llm.Error](err)
	switch {
	case err == nil:
		if problem := c.accept(reply, f.view); problem != nil {
			err = &rejection{problem.Error(), llm.Prose(reply.Text)}
		}
	case failure == nil: // the job was stopped
	case failure.Class == llm.CutOff:
		err = &rejection{problem: fmt.Sprintf("it was cut off at the cap of %d tokens, so it must be shorter", c.view.Reply)}
	case failure.Class == llm.Empty:
		err = &rejection{problem: "it was empty"}
	case failure.Class == llm.Unreachable, failure.Status >= 400:
		report.Usage = bb.Usage{} // turned away at the door
	}
	if _, rejected := errors.AsType[*rejection](err); rejected {
		report.State, report.Reason = bb.CallRejected, err.Error()
	} else if err != nil {
		report.State, report.Reason = bb.CallFailed, err.Error()
	}

	ctx, cancel := outlive(ctx, lastWords)
	defer cancel()
	if err := j.board.Settle(ctx, report); err != nil {
		return fmt.Errorf("record call %s: %w", id, err)
	}
	return err
}

func (c call) receipt(f fitted) (bb.Receipt, error) {
	body, err := c.endpoint.client.Body(f.request)
	layers := map[string]int{"framing": f.tokens - f.view.Tokens, "reply": c.view.Reply}
	for layer, tokens := range f.view.Layers {
		layers[string(layer)] = tokens
	}
	return bb.Receipt{
		Call: bb.Call{
			Purpose: c.purpose, Model: c.endpoint.name, Budget: c.view.Budget,
			Reserved: c.endpoint.usage(int(math.Ceil(float64(f.tokens)*f.scale-1e-9)), c.view.Reply),
		},
		Seq: c.reading.Seq, Query: clip(c.reading.query, maxQueryBytes), Tokens: f.tokens, Scale: f.scale, Layers: layers,
		Included: c.reading.account(f.view.Included), Omitted: c.reading.account(f.view.Omitted), Request: string(body),
		Notes: slices.Clip(c.reading.notes),
	}, err
}
