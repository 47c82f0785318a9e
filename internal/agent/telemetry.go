package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Spans and metrics hold names, ids and counts. Prompts, replies and reasons stay
// on the board.

type metrics struct {
	busy     prometheus.Gauge
	attempts *prometheus.CounterVec
	calls    *prometheus.HistogramVec
	tokens   *prometheus.CounterVec
}

func newMetrics(self bb.Agent, registry prometheus.Registerer) (metrics, error) {
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "chilpan_agent_" + name, Help: help}
	}
	slots := prometheus.NewGauge(prometheus.GaugeOpts(opts("slots", "Tasks that the agent can work at once.")))
	slots.Set(float64(self.Slots))
	m := metrics{
		busy:     prometheus.NewGauge(prometheus.GaugeOpts(opts("busy_slots", "Tasks that it is working."))),
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts(opts("attempts_total", "Attempts at tasks, by how they ended.")), []string{"role", "outcome"}),
		tokens:   prometheus.NewCounterVec(prometheus.CounterOpts(opts("tokens_total", "Tokens charged, of prompts (input) and replies (output).")), []string{"role", "model", "type"}),
		calls: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "chilpan_agent_call_seconds", Help: "How long model calls took.", Buckets: prometheus.ExponentialBuckets(0.25, 2, 11),
		}, []string{"role", "purpose", "state"}),
	}
	if registry == nil {
		return m, nil
	}
	registry = prometheus.WrapRegistererWith(prometheus.Labels{"team": self.Team}, registry)
	return m, cmp.Or(registry.Register(slots), registry.Register(m.busy), registry.Register(m.attempts), registry.Register(m.calls), registry.Register(m.tokens))
}

func startSpan(ctx context.Context, kind trace.SpanKind, operation, target string, more ...attribute.KeyValue) (context.Context, trace.Span) {
	return wire.Tracer().Start(ctx, operation+" "+target, trace.WithSpanKind(kind),
		trace.WithAttributes(append(more, attribute.String("gen_ai.operation.name", operation))...))
}

// endSpan ends a span, as an error if there is a failure to name.
func endSpan(span trace.Span, failure string) {
	if failure != "" {
		span.SetAttributes(attribute.String("error.type", failure))
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// observeAttempt returns the attempt's context, and what to call with its outcome.
func (j *job) observeAttempt(ctx context.Context) (context.Context, func(protocol.Outcome)) {
	t, m := j.lease.Task, j.agent.metrics
	m.busy.Inc()
	ctx = trace.ContextWithRemoteSpanContext(ctx, wire.RunSpan(t.Run, j.lease.RunStarted))
	ctx, span := startSpan(ctx, trace.SpanKindInternal, "invoke_agent", t.Role,
		attribute.String("gen_ai.agent.name", t.Role), attribute.String("gen_ai.conversation.id", t.Board),
		attribute.Stringer("chilpan.run", t.Run), attribute.Stringer("chilpan.task", t.ID), attribute.Int("chilpan.attempt", t.Attempts))
	return ctx, func(o protocol.Outcome) {
		outcome, failure := "done", ""
		switch {
		case o.Release:
			outcome = "returned"
		case o.Error != "":
			outcome, failure = "failed", "failed"
		case o.Cannot != "":
			outcome = "escalated"
		case o.Approval != nil:
			outcome = "waiting"
		}
		m.busy.Dec()
		m.attempts.WithLabelValues(t.Role, outcome).Inc()
		span.SetAttributes(attribute.String("chilpan.outcome", outcome))
		endSpan(span, failure)
	}
}

// observeCall returns what to call with the settlement of a request that is about to be sent.
func (m metrics) observeCall(ctx context.Context, role string, c gate.Call, f gate.Fitted) func(protocol.Settlement) {
	start := time.Now()
	_, span := startSpan(ctx, trace.SpanKindClient, "chat", c.Model.Name,
		attribute.String("gen_ai.provider.name", c.Model.Client.Provider()), attribute.String("gen_ai.request.model", c.Model.Name),
		attribute.Int("gen_ai.request.max_tokens", f.Request.MaxTokens+f.Request.Allowance), attribute.String("chilpan.purpose", c.Purpose))
	return func(s protocol.Settlement) {
		m.calls.WithLabelValues(role, c.Purpose, string(s.State)).Observe(time.Since(start).Seconds())
		m.tokens.WithLabelValues(role, c.Model.Name, "input").Add(float64(max(s.Usage.PromptTokens, 0)))
		m.tokens.WithLabelValues(role, c.Model.Name, "output").Add(float64(max(s.Usage.CompletionTokens, 0)))
		span.SetAttributes(attribute.Stringer("chilpan.call", s.Call),
			attribute.Int("gen_ai.usage.input_tokens", s.Usage.PromptTokens), attribute.Int("gen_ai.usage.output_tokens", s.Usage.CompletionTokens),
			attribute.Int("gen_ai.usage.cache_read.input_tokens", s.Usage.Cached), attribute.Int("gen_ai.usage.cache_creation.input_tokens", s.Usage.CacheWritten),
			attribute.Int("gen_ai.usage.reasoning.output_tokens", s.Usage.Reasoning))
		if s.State != bb.CallDone {
			s.Failure = cmp.Or(s.Failure, string(s.State))
		}
		endSpan(span, s.Failure)
	}
}

// observeTool returns the context of a tool that is about to run, and what to call with its error.
func observeTool(ctx context.Context, name, callID string) (context.Context, func(error)) {
	ctx, span := startSpan(ctx, trace.SpanKindInternal, "execute_tool", name, attribute.String("gen_ai.tool.name", name), attribute.String("gen_ai.tool.call.id", callID))
	return ctx, func(err error) {
		failure := ""
		if err != nil {
			failure = "tool_error"
		}
		endSpan(span, failure)
	}
}
