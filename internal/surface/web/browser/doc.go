// Package browser tests the inspector's pages in headless Chromium, which must be
// on the PATH:
//
//	go test -tags browser ./internal/surface/web/browser
package browser
