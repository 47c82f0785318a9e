package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func printJSON(value any) error {
	line, err := plainjson.Marshal(value)
	if err == nil {
		_, err = os.Stdout.Write(append(cli.SafeJSON(line), '\n'))
	}
	return err
}

func printText(format string, args ...any) error {
	_, err := fmt.Println(strings.TrimRight(cli.Safe(fmt.Sprintf(format, args...)), "\n"))
	return err
}

// print writes one result, as JSON or as text.
func (a *app) print(value any, format string, args ...any) error {
	if a.json {
		return printJSON(value)
	}
	return printText(format, args...)
}
