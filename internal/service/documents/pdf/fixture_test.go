package pdf

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

// A file is a PDF to be written. Its fonts are /Latin, /Mono, /Korean, which is not embedded,
// /Unmapped, and /Any, which has the glyphs of anyGlyphs.
type file struct {
	catalog, trailer string   // more entries for those dictionaries
	page             string   // and for each page's
	objects          []string // numbered from 5
	pages            []string // streams of drawing commands
}

func pdfOf(pages ...string) string { return file{pages: pages}.String() }

// anyGlyphs holds what each glyph of /Any means, from the code of '!'. They have Courier's shapes.
var anyGlyphs = append([]string{"لا", " "}, strings.Split("ابتةحدرسعكلمنهويإئجـَשלוםעמחירﻻﺳﻡﬁﬃﬆ½²0123456789().,%-<PDFLaw", "")...)

func (f file) String() string {
	const cidFont = `<< /Subtype /Type0 /BaseFont /%[1]s /Encoding /%s /DescendantFonts [<< /Subtype /CIDFontType0 /BaseFont /%[1]s
		/CIDSystemInfo << /Registry (Adobe) /Ordering (%[3]s) /Supplement 0 >> >>] >>`
	meanings := ""
	for i, text := range anyGlyphs {
		meanings += fmt.Sprintf("<%02x> <%s>\n", '!'+i, inUTF16(text))
	}
	objects := append([]string{
		"<< /Type /Catalog /Pages 2 0 R " + f.catalog + " >>", "",
		"<< /Font << /Latin << /Subtype /Type1 /BaseFont /Helvetica >> /Mono << /Subtype /Type1 /BaseFont /Courier >>" +
			" /Any << /Subtype /Type1 /BaseFont /Courier /ToUnicode 4 0 R >>" +
			" /Korean " + fmt.Sprintf(cidFont, "HYSMyeongJo-Medium", "UniKS-UCS2-H", "Korea1") +
			" /Unmapped " + fmt.Sprintf(cidFont, "Subset", "Identity-H", "Identity") + " >> /XObject << /Drawing 5 0 R >> >>",
		stream("", fmt.Sprintf("%d beginbfchar\n%sendbfchar", len(anyGlyphs), meanings)),
	}, f.objects...)
	var kids, body, index strings.Builder
	for _, page := range f.pages {
		fmt.Fprintf(&kids, "%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources 3 0 R /Contents %d 0 R %s >>", len(objects)+2, f.page),
			stream("", page))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Count %d /Kids [%s] >>", len(f.pages), &kids)

	body.WriteString("%PDF-1.4\n")
	fmt.Fprintf(&index, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		fmt.Fprintf(&index, "%010d 00000 n \n", body.Len())
		fmt.Fprintf(&body, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<< /Root 1 0 R /Size %d %s >>\nstartxref\n%d\n%%%%EOF\n", &body, &index, len(objects)+1, f.trailer, body.Len())
}

func stream(entries, data string) string {
	return fmt.Sprintf("<< /Length %d %s >>\nstream\n%s\nendstream", len(data), entries, data)
}

func inUTF16(text string) (hex string) {
	for _, unit := range utf16.Encode([]rune(text)) {
		hex += fmt.Sprintf("%04x", unit)
	}
	return hex
}

func typeset(commands string) string { return "BT 50 700 Td 14 TL /Latin 12 Tf " + commands + " ET\n" }

// at draws text in Courier, whose glyphs are 6 points wide.
func at(x, y int, text string) string {
	return fmt.Sprintf("BT /Mono 10 Tf %d %d Td <%x> Tj ET\n", x, y, text)
}

// shown draws glyphs of /Any from the left. A | stands for the ligature of lam and alef, and a _ for
// a letter that the font calls a space.
func shown(x, y int, glyphs string) string {
	var codes []byte
	for _, r := range glyphs {
		switch r {
		case ' ':
			codes = append(codes, ' ')
		case '|':
			codes = append(codes, '!')
		case '_':
			codes = append(codes, '!'+1)
		default:
			codes = append(codes, byte('!'+slices.Index(anyGlyphs, string(r))))
		}
	}
	return fmt.Sprintf("BT /Any 10 Tf %d %d Td <%x> Tj ET\n", x, y, codes)
}

func stroke(x0, y0, x1, y1 int) string {
	return fmt.Sprintf("0.5 w %d %d m %d %d l S\n", x0, y0, x1, y1)
}

// A sheet sets rows of cells, parted by |, in columns 120 points wide from x = 50.
type sheet struct {
	top, pitch int // by default 700 and 14
	align      int // 0 is left, 1 the centre and 2 right
	byColumn   bool
}

func (s sheet) of(rows ...string) string {
	if s.top == 0 {
		s.top = 700
	}
	if s.pitch == 0 {
		s.pitch = 14
	}
	var commands [8]string
	for y, row := range rows {
		for x, text := range strings.Split(row, "|") {
			turn := 0
			if s.byColumn {
				turn = x
			}
			if text != "" {
				commands[turn] += at(50+120*x+s.align*(110-6*len(text))/2, s.top-y*s.pitch, text)
			}
		}
	}
	return strings.Join(commands[:], "")
}

// rulesAround draws a full grid for a sheet of the default top and pitch.
func rulesAround(columns, rows int) (commands string) {
	for x := range columns + 1 {
		commands += stroke(45+120*x, 710, 45+120*x, 710-14*rows)
	}
	for y := range rows + 1 {
		commands += stroke(45, 710-14*y, 45+120*columns, 710-14*y)
	}
	return commands
}

// reads checks a file's pages and then its notes, or its error. Lines are parted by " / ", and the
// line below a table's header is left out. A wanted text that ends in … is a prefix.
func reads(t *testing.T, file string, want ...string) {
	t.Helper()
	d, err := Read(t.Context(), file)
	var got []string
	for _, s := range d.Segments {
		var lines []string
		for _, b := range s.Blocks {
			lines = append(lines, strings.Split(b.Text, "\n")...)
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "|---") })
		got = append(got, fmt.Sprintf("page %d %s", s.Blocks[0].First, strings.Join(lines, " / ")))
	}
	if got = slices.Concat(got, d.LeftOut, d.Unreadable); err != nil {
		got = []string{"error: " + err.Error()}
	}
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		start, open := strings.CutSuffix(want, "…")
		return got == want || open && strings.HasPrefix(got, start)
	}) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

// pageReads checks the lines of a file of one page.
func pageReads(t *testing.T, commands string, lines ...string) {
	t.Helper()
	reads(t, pdfOf(commands), "page 1 "+strings.Join(lines, " / "))
}
