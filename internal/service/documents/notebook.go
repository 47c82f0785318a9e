package documents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/service/documents/content"
	"github.com/chilpan/chilpan/internal/service/documents/html"
)

// A notebook is a Jupyter file in format 4.
type notebook struct {
	Cells []struct {
		Type    string `json:"cell_type"`
		Source  multiline
		Outputs []cellOutput
	}
}

type cellOutput struct {
	Text          multiline // what was printed
	EName, EValue string    // of an exception
	Data          map[string]json.RawMessage
}

// A multiline is text that a notebook stores as a string or as a list of lines.
type multiline string

func (m *multiline) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) != nil {
		return json.Unmarshal(data, (*string)(m))
	}
	*m = multiline(strings.Join(lines, ""))
	return nil
}

// readNotebook makes a segment of each cell, with its output, beneath the headings of the cells above.
func readNotebook(text string) (content.Document, error) {
	var n notebook
	if err := cmp.Or(checkJSON([]byte(text)), json.Unmarshal([]byte(text), &n)); err != nil {
		return content.Document{}, fmt.Errorf("is no whole notebook: %w", err)
	}
	if n.Cells == nil {
		return content.Document{}, errors.New(`has no "cells", so it is no notebook or an old one; open it in Jupyter and save it`)
	}
	var (
		b        content.Builder
		path     headingPath
		pictures []int
	)
	for i, cell := range n.Cells {
		source := clean(string(cell.Source))
		blocks, above := []content.Block{{Text: source}}, path
		if cell.Type == "markdown" {
			blocks, above, path = markdownCell(withoutPictures(source), path)
		}
		for _, output := range cell.Outputs {
			shown := output.blocks()
			if len(shown) > 0 {
				shown[0].Text = "Output:\n" + shown[0].Text
			}
			if blocks = append(blocks, shown...); output.isPicture() {
				pictures = append(pictures, i+1)
			}
		}
		b.Start(content.Segment{Unit: blackboard.UnitCell, Titles: above.names()})
		for _, block := range blocks {
			block.First, block.Last = i+1, i+1
			b.Add(block)
		}
	}
	if pictures != nil {
		b.LeftOut = []string{"the pictures in the output of cell " + prose.ListFew(slices.Compact(pictures))}
	}
	return b.Document, b.Err
}

// markdownCell returns a cell's blocks, the headings of path that are above all of it, and the
// path after it.
func markdownCell(text string, path headingPath) (blocks []content.Block, above, after headingPath) {
	above, after = slices.Clone(path), slices.Clone(path)
	for _, b := range markdownBlocks(text) {
		if b.level > 0 {
			above = slices.DeleteFunc(above, func(h block) bool { return h.level >= b.level })
			after = after.push(b)
		}
		blocks = append(blocks, content.Block{Text: cmp.Or(b.heading, b.in(text)), Level: b.level})
	}
	return blocks, above, after
}

// blocks returns the richest form of an output that is text. A table has its columns only in HTML.
func (o cellOutput) blocks() (blocks []content.Block) {
	if page, err := html.Read(o.form("text/html")); err == nil {
		for _, s := range page.Segments {
			blocks = append(blocks, s.Blocks...)
		}
	}
	for i := range blocks {
		blocks[i].Level = 0
	}
	text := cmp.Or(clean(overwritten.ReplaceAllString(string(o.Text), "$1")),
		withoutPictures(o.form("text/markdown")), o.form("text/latex"), string(o.Data["application/json"]), o.form("text/plain"))
	if o.EName != "" {
		text = o.EName + ": " + o.EValue
	}
	if blocks == nil && strings.TrimSpace(text) != "" {
		return []content.Block{{Text: ansi.Strip(text)}}
	}
	return blocks
}

// overwritten matches the earlier states of a line, as of a progress bar.
var overwritten = lazyregexp.New(`[^\n]*\r([^\r\n])`)

func (o cellOutput) form(mediaType string) string {
	var text multiline
	_ = json.Unmarshal(o.Data[mediaType], &text) // it is optional
	return clean(string(text))
}

// isPicture counts charts and widgets too.
func (o cellOutput) isPicture() bool {
	for mediaType := range o.Data {
		if !strings.HasPrefix(mediaType, "text/") && mediaType != "application/json" {
			return true
		}
	}
	return false
}
