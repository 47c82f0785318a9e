package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// A fingerprint tells a request from others, apart from the ids of its entries and the line numbers in their
// labels. Two requests with one sum name the same entries in the same order, so their ids map one to one.
type fingerprint struct {
	sum   string
	ids   []bb.EntryID
	lines []int
}

// fingerprintOf leaves out what only suits the request to its server, such as the allowance for reasoning.
func fingerprintOf(c Call, f Fitted) fingerprint {
	m := newMasker(c, f.View)
	hash := sha256.New()
	write := func(texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(hash, "%d:%s", len(text), text)
		}
	}
	write(c.Model.Settings(), c.Model.digest, strconv.Itoa(f.Request.MaxTokens))
	for _, message := range f.Request.Messages {
		write(message.Role, m.mask(message))
		for _, call := range message.ToolCalls {
			write(call.Name, m.numberIDs(call.Arguments, true))
		}
	}
	for _, tool := range f.Request.Tools {
		write("tool", tool.Name, tool.Description, string(tool.Schema))
	}
	write("schema", m.numberIDs(string(f.Request.Schema), false))
	return fingerprint{hex.EncodeToString(hash.Sum(nil)[:16]), m.ids, m.lines}
}

// A masker takes what a fingerprint ignores out of the text of one request.
type masker struct {
	shown   map[string]bb.Entry // by id
	notices []bb.Entry
	number  map[bb.EntryID]int // of each id that the request may name: its place in ids from 1, or 0 until it is met
	ids     []bb.EntryID
	lines   []int
}

func newMasker(c Call, v contextview.View) *masker {
	m := &masker{shown: map[string]bb.Entry{}, number: map[bb.EntryID]int{}}
	for _, e := range c.Candidates.Shown(v) {
		if m.shown[e.ID.String()] = e; e.System && e.Kind == bb.KindNotice {
			m.notices = append(m.notices, e)
		}
		for _, id := range slices.Concat([]bb.EntryID{e.ID}, e.Cites, e.Covers) {
			m.number[id] = 0
		}
	}
	for _, id := range c.Names {
		m.number[id] = 0
	}
	return m
}

// recapGap is the one sentence of a prompt that names entries which are not in it.
var recapGap = regexp.MustCompile(`, with results from e\d+ to e\d+\)`)

func (m *masker) mask(message llm.Message) string {
	text := recapGap.ReplaceAllLiteralString(message.Content, ")")
	// A notice names records in running text. Its start, such as "task t5 (clerk, on e7", is swapped for one with no ids.
	for _, e := range m.notices {
		was, _, _ := strings.Cut(e.Text, "\n")
		now, _, _ := strings.Cut(protocol.WithoutIDs(e), "\n")
		for was != "" && now != "" && was[len(was)-1] == now[len(now)-1] { // the rest may be cut or escaped
			was, now = was[:len(was)-1], now[:len(now)-1]
		}
		if was != "" {
			text = strings.Replace(text, was, now, 1)
		}
	}
	return m.numberIDs(text, message.Role == "assistant")
}

// labelStarts are what stands between an entry's id and its label, in each format of sources.
var labelStarts = []string{`] | `, `" label="`, `","label":"`}

// numberIDs writes each id as its place among the request's, and takes the line number out of a label that follows it.
// A document may have words that look like ids, so only those in brackets or quotes count, unless a model wrote the text.
func (m *masker) numberIDs(text string, anywhere bool) string {
	var masked strings.Builder
	for inList := false; ; {
		start, end := prose.NextID(text)
		if start < 0 {
			return masked.String() + text
		}
		before, word := text[:start], text[start:end]
		inList = strings.HasSuffix(before, "[") || strings.HasSuffix(before, `"`) || inList && strings.Trim(before, ",; ") == ""
		masked.WriteString(before)
		text = text[end:]

		var id bb.EntryID
		_ = id.UnmarshalText([]byte(word)) // one that is too long stays zero, which no entry has
		if _, known := m.number[id]; !known || !inList && !anywhere {
			masked.WriteString(word)
			continue
		}
		if m.number[id] == 0 {
			m.ids = append(m.ids, id)
			m.number[id] = len(m.ids)
		}
		masked.WriteString("\x00" + strconv.Itoa(m.number[id]))
		text = m.skipLine(m.shown[word], text, &masked)
	}
}

// skipLine writes the start of a text up to the line number of e's label, and returns what follows that number.
func (m *masker) skipLine(e bb.Entry, text string, masked *strings.Builder) string {
	if e.EndLine = 0; e.Line == 0 || !slices.ContainsFunc(labelStarts, func(s string) bool { return strings.HasPrefix(text, s) }) {
		return text
	}
	line, _, _ := strings.Cut(text, "\n")
	place := e.Place()
	before, _, found := strings.Cut(line, place)
	if !found {
		return text
	}
	m.lines = append(m.lines, e.Line)
	masked.WriteString(before + strings.TrimRight(place, "0123456789"))
	return text[len(before)+len(place):]
}
