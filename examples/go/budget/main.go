// Command budget fits a prompt into 120 tokens with contextview alone.
package main

import (
	"fmt"
	"log"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"github.com/chilpan/chilpan/contextview"
)

func main() {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoding, err := tiktoken.GetEncoding("o200k_base")
	if err != nil {
		log.Fatal(err)
	}
	counter := contextview.CounterFunc(func(text string) int { return len(encoding.EncodeOrdinary(text)) })

	view, err := contextview.Build(contextview.Request{
		Budget: 105,
		Reply:  40,
		System: "Answer from the sources, and cite them.",
		Task:   "How long do refunds take?",
		Retrieved: []contextview.Item{ // best first, from any search of yours
			{ID: "refunds", Score: 0.9, Text: "Refunds reach your card within five working days."},
			{ID: "returns", Score: 0.5, Text: "Goods may be returned for thirty days."},
			{ID: "shipping", Score: 0.2, Text: "Parcels leave our warehouse on the day of the order."},
		},
	}, counter)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(view.User) // send it, with view.System
	for _, left := range view.Omitted {
		fmt.Printf("left out: %s (%s)\n", left.ID, left.Reason)
	}
}
