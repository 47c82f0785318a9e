package documents

import "strings"

// An extract is the text that was drawn out of a file with markup. It knows the
// place in the file of each of its lines.
type extract struct {
	text   strings.Builder
	blocks []block
	places [][2]int // first and last, by line of text
}

// add appends a block, which is a heading if it has a level.
func (x *extract) add(text string, level, first, last int) error {
	if text = strings.Trim(normalize(text), "\n"); strings.TrimSpace(text) == "" {
		return nil
	}
	lines := strings.Count(text, "\n") + 1
	if x.text.Len()+len(text) > maxTextBytes || len(x.places)+lines > maxFileLines {
		return errTooLarge
	}
	b := block{span: span{x.text.Len(), x.text.Len() + len(text) + 1}, level: level}
	if level > 0 {
		b.heading = text
	}
	x.blocks = append(x.blocks, b)
	x.text.WriteString(text + "\n")
	for i := range lines {
		if lines == last-first+1 { // its lines are those of the file
			x.places = append(x.places, [2]int{first + i, first + i})
		} else {
			x.places = append(x.places, [2]int{first, last})
		}
	}
	return nil
}

// cut returns the passages, placed in the file.
func (x *extract) cut(unit string) cutting {
	pieces := passages(x.text.String(), x.blocks, defaultSize)
	for i, p := range pieces {
		pieces[i].first, pieces[i].last = x.places[p.first-1][0], x.places[p.last-1][1]
	}
	return cutting{unit: unit, pieces: pieces}
}

// A lineCounter finds the lines of offsets that only grow.
type lineCounter struct {
	text           string
	offset, passed int
}

func (c *lineCounter) at(offset int) int {
	c.passed += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.passed + 1
}
