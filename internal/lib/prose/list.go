package prose

import (
	"fmt"
	"strings"
)

// ListFew joins the first few items with commas, and says how many more there are.
func ListFew[T any](items []T) string {
	const few = 8
	var words []string
	for _, item := range items[:min(len(items), few)] {
		words = append(words, fmt.Sprint(item))
	}
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(items)-few)
	}
	return strings.Join(words, ", ")
}
