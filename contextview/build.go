package contextview

import (
	"slices"
	"strings"
)

// Build derives the view of a request. Its error is an [*Overflow].
func Build(r Request, counter Counter) (View, error) {
	return fit(r.Budget-r.Reply-r.Overhead, func(room int) (View, error) { return build(r, counter, room) })
}

// List is a view of sources alone, with no instructions and no heading. All of
// it is in User.
func List(pinned, retrieved []Item, budget int, counter Counter) (View, error) {
	return fit(budget, func(room int) (View, error) {
		p := newPacker(counter, Layout{}, room)
		if err := p.require(Pinned, p.lines(pinned, Sources, "pinned")); err != nil {
			return View{}, err
		}
		p.retrieve(retrieved, p.room)
		text := p.text(Sources)
		tokens := counter.Count(text)
		return p.account(View{User: text, Tokens: tokens, Layers: map[Layer]int{Sources: tokens}}, nil, retrieved), nil
	})
}

// fit packs by the sum of the parts, then counts the whole. Tokens do not always
// add up, so whatever that is over comes off the room for another go.
func fit(limit int, pack func(room int) (View, error)) (View, error) {
	for room := limit; ; {
		v, err := pack(room)
		if err != nil || v.Tokens <= limit {
			return v, err
		}
		if room < 0 {
			return View{}, &Overflow{Instructions, v.Tokens, limit}
		}
		room -= v.Tokens - limit
	}
}

func build(r Request, counter Counter, room int) (View, error) {
	p := newPacker(counter, r.Layout, room)
	p.gap = "\n" // a blank line seldom costs a token, and keeps the sources apart
	fixed := counter.Count(r.System) + counter.Count(strings.Join(userMessage(r, "\n", "\n", "\n"), ""))
	if fixed > room {
		return View{}, &Overflow{Instructions, fixed, room}
	}
	p.room -= fixed

	var entry []line
	if r.Entry != nil {
		entry = p.lines([]Item{*r.Entry}, Task, "woke the task")
	}
	if err := p.require(Pinned, p.lines(r.Pinned, Sources, "pinned")); err != nil {
		return View{}, err
	}
	if err := p.require(Inputs, append(entry, p.lines(r.Inputs, Sources, "input")...)); err != nil {
		return View{}, err
	}

	shared, share := p.room, p.room/2
	p.required = len(p.placed[Sources])
	older := p.remember(r.History, share)
	if len(older) > 0 && len(p.placed[Memory]) == 0 {
		p.retrieve(r.Retrieved, p.room-share) // keep the share for a piece of the newest
	} else {
		p.retrieve(r.Retrieved, p.room)
	}
	if older = p.remember(older, p.room); len(older) > 0 && len(p.placed[Memory]) == 0 {
		p.addCut(older[len(older)-1], Memory, "history", p.room)
	}

	v := p.account(View{Shared: shared}, r.History, r.Retrieved)
	if r.Remark != nil { // if it does not fit, the view is packed again with less room
		r.Task = paragraph(r.Task) + r.Remark(v)
	}
	sections := userMessage(r, p.text(Memory), p.text(Sources), p.text(Task))
	v.System, v.User = r.System, strings.TrimSuffix(strings.Join(sections, ""), "\n")
	v.Layers = map[Layer]int{System: counter.Count(v.System)}
	v.Tokens = v.Layers[System] + counter.Count(v.User)
	for i, layer := range []Layer{Memory, Sources, Task, Output} {
		v.Layers[layer] = counter.Count(sections[i])
	}
	return v, nil
}

// userMessage returns the text of each of its four layers.
func userMessage(r Request, memory, sources, entry string) []string {
	return []string{
		section("Memory", memory),
		section("Sources", sources),
		section("Task", paragraphs(paragraph(r.Task), entry, paragraph(r.Reminder))),
		section("Output", paragraph(r.Output)),
	}
}

func section(heading, body string) string {
	if body == "" {
		return ""
	}
	return "## " + heading + "\n" + body + "\n"
}

// paragraphs puts a blank line between those of the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

func paragraph(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return text + "\n"
}
