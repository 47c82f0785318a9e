package gate

import (
	"cmp"
	"errors"
	"net/http"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// writeSurcharge is what the providers that charge for a cache write ask, times the price of input.
const writeSurcharge = 1.25

// cachePrices are those of a million tokens that are read from the provider's cache, and written to it.
func (m *ModelLimits) cachePrices() (read, write float64) {
	usual := m.Price.Input
	if m.Client.ChargesForCacheWrites() {
		usual *= writeSurcharge
	}
	return *cmp.Or(m.Price.Cached, &m.Price.Input), *cmp.Or(m.Price.CacheWrite, &usual)
}

// reservation is the most that a request can take: its whole cap, and its prompt at the dearest price.
func (m *ModelLimits) reservation(f Fitted) bb.Usage {
	read, write := m.cachePrices()
	u := bb.Usage{Calls: 1, PromptTokens: f.size() + f.returned, CompletionTokens: f.Request.MaxTokens + f.Request.Allowance, Reasoning: f.Request.Allowance}
	u.Cost = (float64(u.PromptTokens)*max(m.Price.Input, read, write) + float64(u.CompletionTokens)*m.Price.Output) / 1e6
	return u
}

// charge is what a call costs: what the server reports, or else all that was reserved.
// One that was never sent, or was turned away, costs nothing.
func (m *ModelLimits) charge(receipt bb.Receipt, reply llm.Reply, err error) bb.Usage {
	reserved := receipt.Reserved
	switch failure, failed := errors.AsType[*llm.Error](err); {
	case reply.Unsent, failed && failure.Status >= http.StatusBadRequest:
		return bb.Usage{}
	case reply.PromptTokens == 0 && reply.CompletionTokens == 0:
		return reserved
	}
	u := bb.Usage{
		Calls: 1, PromptTokens: cmp.Or(reply.PromptTokens, reserved.PromptTokens), CompletionTokens: cmp.Or(reply.CompletionTokens, reserved.CompletionTokens),
		Cached: reply.CachedTokens, CacheWritten: reply.CacheWriteTokens, Reasoning: reply.ReasoningTokens,
	}
	read, write := m.cachePrices()
	u.Cost = (float64(u.PromptTokens-u.Cached-u.CacheWritten)*m.Price.Input + float64(u.Cached)*read + float64(u.CacheWritten)*write +
		float64(u.CompletionTokens)*m.Price.Output) / 1e6
	if reply.UsageIsFake(receipt.Tokens) { // believed, it would lift the spend cap
		u.Unreported, u.Cost = max(reserved.Tokens()-u.Tokens(), 0), reserved.Cost
	}
	return u
}
