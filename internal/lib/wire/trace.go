package wire

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
)

// Tracer makes Chilpan's spans. They go nowhere unless the program has set a provider.
func Tracer() trace.Tracer { return otel.Tracer("github.com/chilpan/chilpan") }

// RunSpan is the root span of a run. Every process derives the same ids from the run, so a run
// is one trace without context propagation, even across restarts.
func RunSpan(run fmt.Stringer, started time.Time) trace.SpanContext {
	sum := sha256.Sum256(fmt.Append(nil, run, started.UnixNano()))
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID(sum[:16]), SpanID: trace.SpanID(sum[16:24]), TraceFlags: trace.FlagsSampled, Remote: true,
	})
}

type wantedSpan struct{}

// WantSpan asks that a root span started under the returned context get this span's ids.
func WantSpan(ctx context.Context, span trace.SpanContext) context.Context {
	return context.WithValue(ctx, wantedSpan{}, span)
}

// WantedSpan returns what [WantSpan] asked for. The program's id generator calls it.
func WantedSpan(ctx context.Context) (trace.SpanContext, bool) {
	span, wanted := ctx.Value(wantedSpan{}).(trace.SpanContext)
	return span, wanted
}
