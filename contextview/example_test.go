package contextview_test

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chilpan/chilpan/contextview"
)

// byWords keeps these examples easy to follow. In a program, count with the model's tokenizer.
var byWords = contextview.CounterFunc(func(text string) int { return len(strings.Fields(text)) })

func ExampleBuild() {
	view, _ := contextview.Build(contextview.Request{
		Budget: 50,
		Reply:  10,
		System: "Answer from the sources.",
		Task:   "And how long does that take?",
		History: []contextview.Item{
			{ID: "1", Label: "user", Text: "Hello, I bought a keyboard from you last month."},
			{ID: "2", Label: "user", Text: "I want a refund."},
		},
		Retrieved: []contextview.Item{{ID: "refunds", Score: 0.9, Text: "Refunds take five days."}},
	}, byWords)

	fmt.Print(view.User)
	fmt.Println("left out:", view.Omitted[0].ID, "-", view.Omitted[0].Reason)
	// Output:
	// ## Memory
	// EARLIER: [2] | user | I want a refund.
	//
	// ## Sources
	// SOURCE: [refunds] | Refunds take five days.
	//
	// ## Task
	// And how long does that take?
	// left out: 1 - no room after newer history
}

// What must be shown whole is never dropped in silence.
func ExampleOverflow() {
	policy := contextview.Item{ID: "policy", Text: strings.Repeat("word ", 100)}
	_, err := contextview.Build(contextview.Request{Budget: 50, Pinned: []contextview.Item{policy}}, byWords)

	if overflow, ok := errors.AsType[*contextview.Overflow](err); ok {
		fmt.Println(overflow)
	}
	// Output: the pinned entries need 103 tokens, and there is room for 44
}
