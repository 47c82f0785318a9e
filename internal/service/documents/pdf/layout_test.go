package pdf

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// pageFrom reads a page from four bytes for each thing on it. Positions are coarse, so that much
// lines up. It also returns the words that must be read, each of which is there once.
func pageFrom(data []byte, serial int) (p page, words []string) {
	shapes := []string{"%d", "w%dx", "W%dx", "%d.", "L%d:", "(%d)", "$%d", "// %d"}
	others := []string{"•", "2024", "May", "س", "ש", "َ", "", "(", "<", "%", "$", "-", unknownGlyph}
	var strokes []box
	for p.height = (span{0, 240}); len(data) >= 4; data = data[4:] {
		kind, x, y, extra := data[0]%16, float64(data[1]%32)*15, float64(data[2]%32)*7, int(data[3])
		number := fmt.Sprint(serial + len(data))
		next := piece{before: []string{" ", "\n", ""}[extra%3], baseline: y, size: 10, askew: extra == 255, broken: extra == 254}
		next.box = box{span{x, x + float64(5+extra%7*extra%5*15)}, span{y - 7.5, y + 2}}
		switch kind {
		case 0:
			strokes = append(strokes, box{span{x - 3, x + float64(extra%32)*15}, span{y + 4, y + 4}})
		case 1:
			strokes = append(strokes, box{span{x - 3, x - 3}, span{y + 4, y + 4 + float64(extra%32)*7}})
		case 2:
			p.fields, words = append(p.fields, field{box: next.box, name: "name", value: number, tick: extra%2 == 0}), append(words, number)
		case 3:
			next.text = others[extra%len(others)]
			p.pieces = append(p.pieces, next)
		default:
			next.text = strings.Replace(shapes[int(kind)%len(shapes)], "%d", number, 1)
			p.pieces, words = append(p.pieces, next), append(words, number)
		}
	}
	p.horizontal, p.vertical = rulesOf(strokes)
	return p, words
}

// losesNoWord lays data out as two pages, so that a table can go on.
func losesNoWord(t *testing.T, data []byte) (tables int) {
	var d document
	var words []string
	for i, half := range [][]byte{data[:len(data)/8*4], data[len(data)/8*4:]} {
		p, more := pageFrom(half, (i+1)*1_000_000)
		p.pieces = append(p.pieces, piece{text: strings.Repeat("9", 5*len(half)), askew: true, before: "\n"}) // or it may count as garbled
		d.add(p)
		words = append(words, more...)
	}
	var text strings.Builder
	for _, s := range d.Segments {
		for _, b := range s.Blocks {
			text.WriteString(b.Text + "\n")
		}
	}
	for _, word := range words {
		if !strings.Contains(text.String(), word) {
			t.Fatalf("%s is lost from %q:\n%s", word, data, &text)
		}
	}
	return strings.Count(text.String(), "---|\n")
}

// tableLike returns data for pageFrom that is near to a table, ruled or not.
func tableLike(random *rand.Rand) (data []byte) {
	n := func(below int) byte { return byte(random.IntN(below)) }
	columns, rows, ruled := 2+n(4), 2+n(8), n(2) == 0
	for y := range rows {
		for x := range columns {
			kind := []byte{8, 8, 9, 10, n(16)}[n(5)]
			if y == 0 {
				kind = 10
			}
			if n(6) > 0 {
				data = append(data, kind, 1+5*x+n(8)/7, 4+2*y+n(8)/7, n(3)+n(8)/7*n(250))
			}
			if ruled && n(8) > 0 {
				data = append(data, 0, 1+5*x, 2+2*y, 5)
			}
			if ruled && n(8) > 0 {
				data = append(data, 1, 1+5*x, 2+2*y, 2)
			}
		}
	}
	return data
}

func TestSmallTextAboveOrBelowTheLineIsMarked(t *testing.T) {
	script := func(rise, text string) string {
		return "/Latin 8 Tf " + rise + " Ts (" + text + ") Tj 0 Ts /Latin 12 Tf "
	}
	pageReads(t, typeset("(101) Tj "+script("-3", "2")+"( or 2) Tj "+script("5", "n")+"( m) Tj "+script("5", "2")+"( of H) Tj "+script("-3", "2")+"(O) Tj"),
		"101_2 or 2^n m^2 of H2O")
}

func TestShortLinesDoNotRunTogether(t *testing.T) {
	pageReads(t, sheet{pitch: 20}.of("#|Item|Page", "1|Fee|10", "2||900"), "# Item Page", "1 Fee 10", "2 900")
}

func TestNoWordIsLost(t *testing.T) {
	seed, tables := rand.Uint64(), 0
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 2000 {
		tables += losesNoWord(t, append(tableLike(random), tableLike(random)...))
	}
	if tables < 500 {
		t.Errorf("only %d tables were found, so this tests little", tables)
	}
}

func FuzzLayOut(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 20 {
		f.Add(append(tableLike(random), tableLike(random)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) { losesNoWord(t, data[:min(len(data), 4000)]) })
}

func BenchmarkRead(b *testing.B) {
	var prose, rows []string
	for i := range 45 {
		prose = append(prose, strings.Join(running[:4], " "))
		rows = append(rows, fmt.Sprintf("Part%d|%d||%d", i, i*7, i*11))
	}
	rows[0] = "Part|Retail|Trade|Stock"
	for _, kind := range []struct{ name, page string }{{"prose", sheet{}.of(prose...)}, {"table", sheet{}.of(rows...) + rulesAround(4, 45)}} {
		for _, n := range []int{20, 200} {
			b.Run(fmt.Sprint(kind.name, "/", n, "pages"), func(b *testing.B) {
				pages := make([]string, n)
				for i := range pages {
					pages[i] = kind.page
				}
				for data := pdfOf(pages...); b.Loop(); {
					if _, err := Read(b.Context(), data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// BenchmarkLayOut lays out one very long page.
func BenchmarkLayOut(b *testing.B) {
	for _, rows := range []int{2000, 20000} {
		b.Run(fmt.Sprint(rows, "rows"), func(b *testing.B) {
			for b.Loop() {
				var p page
				for i := range 4 * rows {
					x, y, text := float64(i%4*100), float64(i/4*14), fmt.Sprint(i)
					if i < 4 {
						text = "Name"
					}
					p.pieces = append(p.pieces, piece{box: box{span{x, x + 30}, span{y - 7, y + 2}}, text: text, before: " ", baseline: y, size: 10})
				}
				layOut(p, nil)
			}
		})
	}
}
