// Package e2e tests the built commands as a person meets them: standard output,
// standard error and exit code. It holds only tests.
//
// A case that runs one command after another is a script in testdata. One that
// needs a model, a signal or several processes at once is a Go test on a site.
package e2e
