package contextview

import (
	"slices"
	"strings"
)

const (
	// No ordinary text has this many bytes to a token, so a longer item is known
	// not to fit without the cost of counting it.
	maxBytesPerToken = 16
	// An item with fewer bytes than this for each token of room will probably fit, and be counted anyway.
	usualBytesPerToken = 4
	// Only the best few hits are worth showing in part, and only if this much of
	// their text fits.
	cutAmongBest = 3
	minCutTokens = 16
)

// A packer spends a view's room on items.
type packer struct {
	counter  Counter
	layout   Layout
	gap      string // follows each source
	room     int
	required int // how many of the sources came before the hits
	seen     map[string]bool
	placed   map[Layer][]line
}

// An exceeder spares most hits their line and its count, since they come when the
// view is too full for their text alone.
type exceeder interface {
	Exceeds(text string, limit int) bool
}

// A line is an item as it stands in the view.
type line struct {
	Placement
	text     string
	document string
	order    int64
}

func newPacker(counter Counter, layout Layout, room int) *packer {
	return &packer{counter: counter, layout: layout, room: room, seen: map[string]bool{}, placed: map[Layer][]line{}}
}

func (p *packer) line(item Item, layer Layer, reason string) line {
	text := render(item, layer, p.layout.Format)
	if layer == Sources {
		text += p.gap
	}
	return line{Placement{item.ID, layer, item.Score, p.counter.Count(text), false, reason}, text, item.Document, item.Order}
}

// lines renders required items, which all have the top score.
func (p *packer) lines(items []Item, layer Layer, reason string) []line {
	var lines []line
	for _, item := range items {
		if !p.seen[item.ID] {
			p.seen[item.ID], item.Score = true, 1
			lines = append(lines, p.line(item, layer, reason))
		}
	}
	return lines
}

func (p *packer) add(l line) {
	p.seen[l.ID] = true
	p.room -= l.Tokens
	p.placed[l.Layer] = append(p.placed[l.Layer], l)
}

func (p *packer) require(part Part, lines []line) error {
	need := 0
	for _, l := range lines {
		need += l.Tokens
	}
	if need > 0 && need > p.room {
		return &Overflow{part, need, p.room}
	}
	for _, l := range lines {
		p.add(l)
	}
	return nil
}

// addWhole adds the item if it takes at most limit tokens.
func (p *packer) addWhole(item Item, layer Layer, reason string, limit int) bool {
	if len(item.Text) > limit*maxBytesPerToken {
		return false
	}
	if quick, ok := p.counter.(exceeder); ok && len(item.Text) > limit*usualBytesPerToken && quick.Exceeds(strings.TrimSpace(item.Text), limit) {
		return false
	}
	l := p.line(item, layer, reason)
	if l.Tokens <= limit {
		p.add(l)
	}
	return l.Tokens <= limit
}

// addCut adds as much of the item's start as takes at most limit tokens.
func (p *packer) addCut(item Item, layer Layer, reason string, limit int) {
	whole := item.Text
	with := func(start string) line {
		item.Text = start + cutMark
		return p.line(item, layer, reason)
	}
	if with("").Tokens+minCutTokens > limit {
		return
	}
	l := with(longestStart(whole, limit, func(start string) bool { return with(start).Tokens <= limit }))
	l.Cut = true
	p.add(l)
}

// remember adds history, newest first and with no gap, up to limit tokens. It
// returns the older part that is left.
func (p *packer) remember(history []Item, limit int) []Item {
	floor := p.room - limit
	for i, item := range slices.Backward(history) {
		if !p.seen[item.ID] && !p.addWhole(item, Memory, "history", p.room-floor) {
			return history[:i+1]
		}
	}
	return nil
}

// retrieve adds hits in their order, up to limit tokens, passing over those that
// no longer fit.
func (p *packer) retrieve(hits []Item, limit int) {
	floor := p.room - limit
	for rank, item := range hits {
		left := p.room - floor
		if p.seen[item.ID] || p.addWhole(item, Sources, item.Why, left) || rank >= cutAmongBest {
			continue
		}
		if rank < len(hits)-1 {
			left /= 2 // for the hits behind it
		}
		p.addCut(item, Sources, item.Why, left)
	}
}

// shown returns a layer's lines in reading order.
func (p *packer) shown(layer Layer) []line {
	if layer == Sources {
		return p.layout.Position.arrange(p.placed[layer], p.required)
	}
	lines := slices.Clone(p.placed[layer])
	if layer == Memory {
		slices.Reverse(lines)
	}
	return lines
}

func (p *packer) text(layer Layer) string {
	var b strings.Builder
	for _, l := range p.shown(layer) {
		b.WriteString(l.text)
	}
	if layer == Sources {
		return strings.TrimSuffix(b.String(), p.gap)
	}
	return b.String()
}

// account lists every item in v, as included or as omitted.
func (p *packer) account(v View, history, retrieved []Item) View {
	for _, layer := range []Layer{Memory, Sources, Task} {
		for _, l := range p.shown(layer) {
			v.Included = append(v.Included, l.Placement)
		}
	}
	omit := func(items []Item, layer Layer, reason string) {
		for _, item := range items {
			if !p.seen[item.ID] {
				p.seen[item.ID] = true
				v.Omitted = append(v.Omitted, Placement{ID: item.ID, Layer: layer, Score: item.Score, Reason: reason})
			}
		}
	}
	omit(history, Memory, "no room after newer history") // first, so that a hit counts as history that was lost
	omit(retrieved, Sources, "no room after better hits")
	return v
}
