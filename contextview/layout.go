package contextview

import (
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
	Line Format = "line" // SOURCE: [e12] [0.87] | label | text
	XML  Format = "xml"  // <source id="e12" score="0.87" label="label">text</source>
	JSON Format = "json" // {"id":"e12","score":0.87,"label":"label","text":"text"}
)

// A Position is where the best of the retrieved items stand among them.
type Position string

// The positions.
const (
	First  Position = "first"
	Middle Position = "middle"
	Last   Position = "last" // nearest the task
)

// arrange reorders lines that are best first.
func (p Position) arrange(lines []line) {
	switch p {
	case Last:
		slices.Reverse(lines)
	case Middle:
		best := (len(lines) - 1) / 2
		for rank, l := range slices.Clone(lines) {
			if rank%2 == 0 {
				lines[best-rank/2] = l
			} else {
				lines[best+(rank+1)/2] = l
			}
		}
	}
}

var (
	xmlText      = strings.NewReplacer("&", "&amp;", "<", "&lt;")
	xmlAttribute = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;")
)

func renderXML(item Item) string {
	return fmt.Sprintf("<source id=\"%s\" score=\"%.2f\" label=\"%s\">%s</source>\n",
		xmlAttribute.Replace(oneLine(item.ID)), item.Score, xmlAttribute.Replace(oneLine(item.Label)), xmlText.Replace(item.body()))
}

func renderJSON(item Item) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct { // strings always encode, and so does a formatted number
		ID    string      `json:"id"`
		Score json.Number `json:"score"`
		Label string      `json:"label,omitempty"`
		Text  string      `json:"text"`
	}{oneLine(item.ID), json.Number(fmt.Sprintf("%.2f", item.Score)), oneLine(item.Label), item.defused()})
	return b.String()
}
