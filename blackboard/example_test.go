package blackboard_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
)

// temporaryBoard starts a coordinator in a new folder, and returns its client.
func temporaryBoard() (client *blackboard.Client, stop func()) {
	dir := must(os.MkdirTemp("", "chilpan"))
	member := must(server.Join(server.Options{Dir: dir}))
	return member.Client, func() { _ = errors.Join(member.Close(), os.RemoveAll(dir)) }
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// Post two entries, and find one of them by its words.
func Example() {
	ctx := context.Background()
	board, stop := temporaryBoard()
	defer stop()

	for _, text := range []string{"Refunds take five working days.", "Parcels leave on the day of the order."} {
		must(board.Post(ctx, blackboard.Write{Entry: blackboard.Entry{Board: "shop", Kind: "fact", Text: text}}))
	}
	for _, hit := range must(board.Search(ctx, blackboard.Query{Board: "shop", Text: "refund"})) {
		fmt.Println(hit.ID, hit.Text)
	}
	// Output: e1 Refunds take five working days.
}

// IfVersion keeps two writers of one key from overwriting each other.
func ExampleClient_Post_compareAndSet() {
	ctx := context.Background()
	board, stop := temporaryBoard()
	defer stop()

	owner := blackboard.Entry{Board: "notes", Kind: "fact", Key: "owner", Text: "Payments"}
	read := must(board.Post(ctx, blackboard.Write{Entry: owner}))

	for _, owner.Text = range []string{"Finance", "Legal"} {
		written, err := board.Post(ctx, blackboard.Write{Entry: owner, IfVersion: &read.Version})
		if errors.Is(err, blackboard.ErrConflict) {
			fmt.Println(owner.Text, "came too late")
		} else {
			fmt.Println(owner.Text, "is version", must(written, err).Version)
		}
	}
	// Output:
	// Finance is version 2
	// Legal came too late
}

// Watch gives every change once and in order, from any point in the past.
func ExampleClient_Watch() {
	ctx := context.Background()
	board, stop := temporaryBoard()
	defer stop()

	start := must(board.Seq(ctx))
	note := must(board.Post(ctx, blackboard.Write{Entry: blackboard.Entry{Board: "notes", Kind: "note", Text: "Lunch at one."}}))
	must(board.Retract(ctx, note.ID))

	for change, err := range board.Watch(ctx, blackboard.Filter{Board: "notes"}, start) {
		fmt.Println(must(change, err).Entry, change.State)
		if change.State == blackboard.EntryRetracted {
			break
		}
	}
	// Output:
	// e1 written
	// e1 retracted
}

// Start a run whose one role is a person, answer for them, and follow the answer to its source.
func ExampleClient_Reply() {
	ctx := context.Background()
	board, stop := temporaryBoard()
	defer stop()

	passage := blackboard.Entry{Board: "shop", Kind: blackboard.KindPassage, Source: "terms.md", Line: 12, Text: "Refunds take five days."}
	must(board.Post(ctx, blackboard.Write{Entry: passage}))
	rules := blackboard.Rules{Team: "support", Result: "answer", Roles: []blackboard.Role{
		{Name: "clerk", When: []string{blackboard.KindGoal}, Writes: "answer", Person: &blackboard.Contract{Task: "Answer the customer."}},
	}}
	run := must(board.Start(ctx, rules, blackboard.Entry{Board: "shop", Kind: blackboard.KindGoal, Text: "When is my refund due?"}))

	for _, ask := range must(board.Inbox(ctx, blackboard.Filter{Run: run.ID})) {
		fmt.Println(ask.Text, ask.Entry.Text)
		must(board.Reply(ctx, blackboard.Reply{Task: ask.ID, Text: "In five days [e1]."}))
	}
	run = must(board.Wait(ctx, run.ID))
	fmt.Println(run.State, "from", must(board.Sources(ctx, run.Result))[0].Place())
	// Output:
	// Answer the customer. When is my refund due?
	// done from terms.md:12
}
