package pdf

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/requests"
)

// pdfOf writes a PDF with a page for each stream of drawing commands. Its fonts
// are /Latin, /Arabic, /Korean, which is not embedded, and /Unmapped.
func pdfOf(trailer string, pages ...string) string {
	const cidFont = `<< /Subtype /Type0 /BaseFont /%[1]s /Encoding /%s /DescendantFonts [<< /Subtype /CIDFontType0 /BaseFont /%[1]s
		/CIDSystemInfo << /Registry (Adobe) /Ordering (%[3]s) /Supplement 0 >> >>] >>`
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Font << /Latin << /Subtype /Type1 /BaseFont /Helvetica >>" +
		" /Arabic << /Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [65 /uni0633 /uni0644 /uni0645] >> >>" +
		" /Korean " + fmt.Sprintf(cidFont, "HYSMyeongJo-Medium", "UniKS-UCS2-H", "Korea1") +
		" /Unmapped " + fmt.Sprintf(cidFont, "Subset", "Identity-H", "Identity") + " >> >>"}
	kids := ""
	for _, page := range pages {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources 3 0 R /Contents %d 0 R >>", len(objects)+2),
			fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(page), page))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Count %d /Kids [%s] >>", len(pages), kids)

	file, index := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<< /Root 1 0 R /Size %d %s >>\nstartxref\n%d\n%%%%EOF\n", file, index, len(objects)+1, trailer, len(file))
}

func typeset(commands string) string { return "BT 50 700 Td 14 TL /Latin 12 Tf " + commands + " ET" }

var (
	picture  = "0 0 100 100 re f"
	unmapped = typeset("/Unmapped 12 Tf <004100420043> Tj")
)

func TestAPDFIsCitedByPage(t *testing.T) {
	reads(t, pdfOf("",
		typeset(`(The \256rst re-) Tj (fund, ) ' [(Caf\302) 444 (e)] TJ (it\302s late) '`), // a ligature, a hyphen and accents
		picture,
		typeset("/Korean 12 Tf <CE60D310> Tj"),
		unmapped,
		typeset("(The sum of all that is owed ) Tj /Unmapped 12 Tf <00410042> Tj"),
	),
		"page 1 The first refund, Café / it´s late",
		"page 3 칠판",
		"page 5 The sum of all that is owed [?]",
		"page 2: no text…", "symbols on page 5…", "page 4: the fonts do not say…")
}

func TestAPDFThatCannotBeReadSaysWhy(t *testing.T) {
	key := strings.Repeat("k", 32)
	locked := fmt.Sprintf("/ID [(a) (a)] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (%s) /U (%s) >>", key, key)
	reads(t, pdfOf("", picture, picture), "error: has no text…")
	reads(t, pdfOf("", picture, unmapped), "error: its fonts do not say…")
	reads(t, pdfOf("", typeset("/Arabic 12 Tf (ABC) Tj")), "error: is in Arabic script…")
	reads(t, pdfOf(locked, typeset("(secret) Tj")), "error: is encrypted…")
	reads(t, pdfOf("", picture)[:40], "error: is damaged…")
}

func TestAnEngineThatDoesNotFinishIsStoppedAndTheNextFileIsRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := withPDFium(ctx, func(engine pdfium.Pdfium) error {
		for content := []byte(pdfOf("", picture)); ; cancel() {
			if _, err := engine.OpenDocument(&requests.OpenDocument{File: &content}); err != nil {
				return err
			}
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	reads(t, pdfOf("", typeset("(next) Tj")), "page 1 next")
}

// reads checks a file's pages and then its notes, or its error. A wanted text that ends in … is a prefix.
func reads(t *testing.T, file string, want ...string) {
	t.Helper()
	d, err := Read(t.Context(), file)
	var got []string
	for _, s := range d.Segments {
		var texts []string
		for _, b := range s.Blocks {
			texts = append(texts, b.Text)
		}
		got = append(got, fmt.Sprintf("page %d %s", s.Blocks[0].First, strings.ReplaceAll(strings.Join(texts, "\n"), "\n", " / ")))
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
