package documents

import (
	"context"
	"errors"
	"fmt"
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
	reads(t, "a.pdf", pdfOf("",
		typeset(`(The \256rst re-) Tj (fund, ) ' [(Caf\302) 444 (e)] TJ (it\302s late) '`), // a ligature, a hyphen and accents
		picture,
		typeset("/Korean 12 Tf <CE60D310> Tj"),
		unmapped,
		typeset("(The sum of all that is owed ) Tj /Unmapped 12 Tf <00410042> Tj"),
	),
		"a.pdf page 1 The first refund, Café / it´s late",
		"a.pdf page 3 칠판",
		"a.pdf page 5 The sum of all that is owed [?]",
		"page 2: no text…", "symbols on page 5…", "page 4: the fonts do not say…")
}

func TestAPDFThatCannotBeReadSaysWhy(t *testing.T) {
	key := strings.Repeat("k", 32)
	locked := fmt.Sprintf("/ID [(a) (a)] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (%s) /U (%s) >>", key, key)
	reads(t, "a.pdf", pdfOf("", picture, picture), "error: has no text…")
	reads(t, "a.pdf", pdfOf("", picture, unmapped), "error: its fonts do not say…")
	reads(t, "a.pdf", pdfOf("", typeset("/Arabic 12 Tf (ABC) Tj")), "error: is in Arabic script…")
	reads(t, "a.pdf", pdfOf(locked, typeset("(secret) Tj")), "error: is encrypted…")
	reads(t, "a.pdf", pdfOf("", picture)[:40], "error: is damaged…")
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
	reads(t, "a.pdf", pdfOf("", typeset("(next) Tj")), "a.pdf page 1 next")
}

func TestAPageThatIsLostFailsEveryTime(t *testing.T) {
	const reason = "page 2: the fonts do not say which characters they draw"
	f := start(t, "a.pdf", pdfOf("", typeset("(Kept.) Tj"), unmapped))
	for range 2 {
		f.equal([]Skip{{Path: "a.pdf", Reason: reason, Part: true, Failed: true}}, f.sync().Skipped)
		f.holds("a.pdf:1 Kept.")
	}
	f.equal(1, len(f.entries(true)))

	items, err := FindItems(t.Context(), nil, "a.pdf")
	must(t, err)
	f.equal(0, len(items.read(t.Context(), items.files[0])))
	f.equal([]Skip{{Path: "a.pdf", Reason: reason, Failed: true}}, items.Report().Skipped)
}

// A brokenContext makes the parser that looks at it panic.
type brokenContext struct{ context.Context }

func (brokenContext) Done() <-chan struct{} { panic("broken") }

func TestAParserThatPanicsFailsItsFileAlone(t *testing.T) {
	content := pdfOf("", typeset("(next) Tj"))
	_, err := parse(brokenContext{t.Context()}, "a.pdf", content, readOptions{})
	if fmt.Sprint(err) != "the parser broke down on it: broken" {
		t.Errorf("got %v", err)
	}
	reads(t, "a.pdf", content, "a.pdf page 1 next")
}
