package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/roles"
)

// planted is the passage that a reader must find.
const planted = "The board holds one passage."

// funcs work the external roles of the same names. An entry's title is a count.
var funcs = map[string]roles.Func{
	// stepper writes 1 KB that wakes it again, as often as the count says.
	"stepper": func(_ context.Context, w *roles.Work) ([]bb.Entry, error) {
		left, err := strconv.Atoi(w.Entry.Title)
		if left == 0 {
			return nil, err
		}
		return []bb.Entry{{Title: strconv.Itoa(left - 1), Text: kilobyte()}}, nil
	},
	"splitter": func(_ context.Context, w *roles.Work) ([]bb.Entry, error) {
		n, err := strconv.Atoi(w.Entry.Title)
		parts := make([]bb.Entry, n)
		for i := range parts {
			parts[i].Text = "part " + strconv.Itoa(i)
		}
		return parts, err
	},
	"worker": func(context.Context, *roles.Work) ([]bb.Entry, error) {
		return []bb.Entry{{Text: kilobyte()}}, nil
	},
	"gatherer": func(ctx context.Context, w *roles.Work) ([]bb.Entry, error) {
		inputs, err := w.Inputs(ctx)
		return []bb.Entry{{Text: strconv.Itoa(len(inputs))}}, err
	},
	// reader makes the coordinator index its board.
	"reader": func(ctx context.Context, w *roles.Work) ([]bb.Entry, error) {
		view, err := w.View(ctx)
		if err == nil && !strings.Contains(view, planted) {
			err = errors.New("search did not find the board's passage")
		}
		return []bb.Entry{{Text: kilobyte()}}, err
	},
}

// kilobyte is random, so that no store gains by compressing it.
func kilobyte() string {
	noise := make([]byte, 768)
	must(rand.Read(noise))
	return base64.StdEncoding.EncodeToString(noise)
}
