package contextview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Layout says how sources are put before a model. Which is best depends on the
// model, so measure it. The zero Layout is Line and First.
type Layout struct {
	Format   Format
	Position Position
}

// A Format is how one source is written.
type Format string

// The formats, from the cheapest.
const (
	Line Format = "line" // SOURCE: [e12] | label | text
	XML  Format = "xml"  // <source id="e12" label="label">text</source>
	JSON Format = "json" // {"id":"e12","label":"label","text":"text"}
)

// A Position is where the best of the retrieved items stand among them.
type Position string

// The positions.
const (
	First  Position = "first"
	Middle Position = "middle"
	Last   Position = "last" // nearest the task
)

// arrange puts sources in reading order. The first of them are required, and the others are
// best first. Lines of one document stand together in its order, where the first of them would.
func (p Position) arrange(lines []line, required int) []line {
	var groups [][]line
	fixed, groupOf := 0, map[string]int{}
	for i, l := range lines {
		g, found := groupOf[l.document]
		if !found || l.document == "" {
			g, groupOf[l.document], groups = len(groups), len(groups), append(groups, nil)
		}
		if groups[g] = append(groups[g], l); i < required {
			fixed = len(groups)
		}
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b line) int { return cmp.Compare(a.order, b.order) })
	}
	switch ranked := groups[fixed:]; p {
	case Last:
		slices.Reverse(ranked)
	case Middle:
		best := (len(ranked) - 1) / 2
		for rank, group := range slices.Clone(ranked) {
			if rank%2 == 0 {
				ranked[best-rank/2] = group
			} else {
				ranked[best+(rank+1)/2] = group
			}
		}
	}
	return slices.Concat(groups...)
}

var (
	xmlText      = strings.NewReplacer("&", "&amp;", "<", "&lt;")
	xmlAttribute = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;")
)

func renderXML(item Item) string {
	return fmt.Sprintf("<source id=\"%s\" label=\"%s\">%s</source>\n",
		xmlAttribute.Replace(oneLine(item.ID)), xmlAttribute.Replace(oneLine(item.Label)), xmlText.Replace(item.body()))
}

func renderJSON(item Item) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct { // strings always encode
		ID    string `json:"id"`
		Label string `json:"label,omitempty"`
		Text  string `json:"text"`
	}{oneLine(item.ID), oneLine(item.Label), item.defused()})
	return b.String()
}
