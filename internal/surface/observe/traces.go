// Package observe lets operators watch a process: Prometheus metrics, health checks
// and OpenTelemetry traces. None of them is on unless it is asked for.
package observe

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// flushTimeout bounds how long a collector that is down can hold up a command's exit.
const flushTimeout = 3 * time.Second

// Traces exports spans if the standard OTEL_ variables name an endpoint. flush sends
// the remaining spans. Errors go to warn, and never stop the work.
func Traces(service string, warn func(error)) (flush func()) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	if setting("ENDPOINT") == "" && exporter != "otlp" || exporter == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return func() {}
	}
	if setting("PROTOCOL") == "grpc" {
		warn(fmt.Errorf("no traces are sent, since they go over HTTP, not %s; use the collector's HTTP port, usually 4318", setting("PROTOCOL")))
		return func() {}
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	ctx := context.Background()
	otlp, err := otlptracehttp.New(ctx)
	if err != nil {
		warn(err)
		return func() {}
	}
	res, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)), resource.WithFromEnv(), resource.WithTelemetrySDK())
	if err != nil {
		warn(err) // the rest of the resource is still good
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(otlp), sdk.WithResource(res), sdk.WithIDGenerator(idGenerator{}))
	otel.SetTracerProvider(provider)
	return func() {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			warn(err)
		}
	}
}

// idGenerator makes random ids, except for a run's root span. That must get the id
// which its children already name as their parent.
type idGenerator struct{}

func (g idGenerator) NewIDs(ctx context.Context) (id trace.TraceID, _ trace.SpanID) {
	if span, wanted := wire.WantedSpan(ctx); wanted {
		return span.TraceID(), span.SpanID()
	}
	_, _ = rand.Read(id[:]) // it never fails
	return id, g.NewSpanID(ctx, id)
}

func (idGenerator) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // it never fails
	return id
}
