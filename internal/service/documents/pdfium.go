package documents

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// What one PDF may take.
const (
	maxPDFMemory = 512 << 20
	maxPDFTime   = 5 * time.Minute
)

// engines runs PDFium, Chromium's PDF engine, as WebAssembly: it needs no cgo,
// reaches no file, and can be stopped. Compiling it takes seconds, so that waits
// for the first PDF and is kept in the user's cache.
var engines = sync.OnceValues(func() (pdfium.Pool, error) {
	const wasmPage = 64 << 10
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxPDFMemory / wasmPage).
		WithCloseOnContextDone(true)
	start := func(config wazero.RuntimeConfig) (pdfium.Pool, error) {
		return webassembly.Init(webassembly.Config{
			Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
			MaxTotal: runtime.GOMAXPROCS(0), RuntimeConfig: config,
			FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		})
	}
	if dir, err := os.UserCacheDir(); err == nil {
		if cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(dir, "chilpan")); err == nil {
			if pool, err := start(config.WithCompilationCache(cache)); err == nil {
				return pool, nil
			}
		}
	}
	return start(config) // a cache that is read-only or damaged only costs time
})

// withPDFium lends use a fresh engine, so no file can spoil it for the next.
func withPDFium(ctx context.Context, use func(pdfium.Pdfium) error) error {
	pool, err := engines()
	if err != nil {
		return fmt.Errorf("cannot start the PDF engine: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxPDFTime, errors.New("reading it takes more than 5 minutes; split it into several files"))
	defer cancel()
	engine, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return err
	}
	spare := context.AfterFunc(ctx, func() { _ = engine.Kill() })
	err = use(engine)
	if !spare() {
		return context.Cause(ctx)
	}
	_ = engine.Close() // it is discarded, whatever state the file left it in
	return err
}
