package pdf

import (
	"cmp"
	"context"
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

// Limits for one PDF.
const (
	maxMemory = 512 << 20
	maxTime   = 5 * time.Minute
)

// pdfiumPool runs PDFium, Chromium's PDF engine, as WebAssembly: it needs no cgo,
// reaches no file, and can be stopped. Compiling it takes seconds, so that is done at
// the first PDF and cached on disk.
var pdfiumPool = sync.OnceValues(func() (pdfium.Pool, error) {
	const wasmPage = 64 << 10
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemory / wasmPage).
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

// withPDFium calls use with a fresh engine, so that one file cannot affect the next.
func withPDFium(ctx context.Context, use func(pdfium.Pdfium) error) error {
	pool, err := pdfiumPool()
	if err != nil {
		return fmt.Errorf("cannot start the PDF engine: %w", err)
	}
	engine, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	stop := context.AfterFunc(ctx, func() { _ = engine.Kill() })
	err = use(engine)
	if !stop() {
		return context.Cause(ctx)
	}
	_ = engine.Close() // it is discarded, whatever state the file left it in
	return err
}
