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

var (
	picture  = "0 0 100 100 re f"
	unmapped = typeset("/Unmapped 12 Tf <004100420043> Tj")
)

func TestAPDFIsCitedByPage(t *testing.T) {
	reads(t, pdfOf(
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
	reads(t, pdfOf(picture, picture), "error: has no text…")
	reads(t, pdfOf(picture, unmapped), "error: its fonts do not say…")
	reads(t, file{trailer: locked, pages: []string{typeset("(secret) Tj")}}.String(), "error: is encrypted…")
	reads(t, pdfOf(picture)[:40], "error: is damaged…")
}

func TestAnEngineThatDoesNotFinishIsStoppedAndTheNextFileIsRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := withPDFium(ctx, func(engine pdfium.Pdfium) error {
		for content := []byte(pdfOf(picture)); ; cancel() {
			if _, err := engine.OpenDocument(&requests.OpenDocument{File: &content}); err != nil {
				return err
			}
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	reads(t, pdfOf(typeset("(next) Tj")), "page 1 next")
}

func TestAFileWithManyDrawingsIsReadByOneEngineAfterAnother(t *testing.T) {
	var d document
	data := []byte(pdfOf(typeset("(one) Tj"), typeset("(two) Tj")))
	for page := 1; page <= 2; page++ {
		err := withPDFium(t.Context(), func(engine pdfium.Pdfium) error {
			done, err := d.readPages(engine, data, 1)
			if done != (page == 2) || len(d.Segments) != page || d.Segments[page-1].Blocks[0].First != page {
				t.Errorf("engine %d: done is %v with %v", page, done, d.Segments)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestABlankLineEndsAParagraph(t *testing.T) {
	if got := paragraphsOf("\none \ntwo \n \nthree"); !slices.Equal(got, []string{"one \ntwo \n ", "three"}) {
		t.Errorf("got %q", got)
	}
}

func TestLigaturesBecomeLettersAndFractionsAndPowersStay(t *testing.T) {
	pageReads(t, shown(50, 700, "ﬁ ﬃ ﬆ ½ 10²"), "fi ffi st ½ 10²")
}

func TestStruckOutTextIsMarked(t *testing.T) {
	text := at(50, 700, "Notice is 3060 days")
	const struck, plain = "Notice is ~~30~~ 60 days", "Notice is 3060 days"
	pageReads(t, text+stroke(110, 703, 122, 703), struck)
	pageReads(t, text+"110 702.5 12 0.6 re f", struck)
	pageReads(t, text+"110 702 12 0.4 re 110 704 12 0.4 re f", struck)
	pageReads(t, "0 1 -1 0 800 0 cm "+text+stroke(110, 703, 122, 703), struck)
	pageReads(t, text+stroke(110, 699, 122, 699), plain)                        // an underline
	pageReads(t, text+stroke(20, 703, 500, 703), plain)                         // a line of a chart
	pageReads(t, text+"110 703 m 115 703 l 115 707 110 707 110 703 c S", plain) // a letter traced over the text
	pageReads(t, text+"110 697 12 11 re f", plain)                              // a highlight
	pageReads(t, at(50, 700, "old one")+at(50, 688, "old two")+stroke(50, 703, 92, 703)+stroke(50, 691, 92, 691), "~~old one~~", "~~old two~~")

	annotation := "/Annots [<< /Subtype /StrikeOut /Rect [40 690 200 712] /QuadPoints [110 709 122 709 110 697 122 697] >>]"
	reads(t, file{page: annotation, pages: []string{text}}.String(), "page 1 "+struck)
	drawing := stream("/Subtype /Form /BBox [0 0 600 800] /Matrix [1 0 0 1 100 0]", stroke(10, 3, 22, 3))
	reads(t, file{objects: []string{drawing}, pages: []string{text + "1 0 0 1 0 700 cm /Drawing Do"}}.String(), "page 1 "+struck)
}

func TestRaisedDigitsAndFractionsKeepTheirValue(t *testing.T) {
	pageReads(t, typeset("(About 10) Tj /Latin 8 Tf 5 Ts (3) Tj /Latin 12 Tf 0 Ts ( cells) Tj"), "About 10^3 cells")
	pageReads(t, typeset("(10) Tj /Latin 8 Tf 5 Ts (-12) Tj"), "10^-12")
	pageReads(t, typeset("(H) Tj /Latin 8 Tf -2 Ts (2) Tj /Latin 12 Tf 0 Ts (O) Tj"), "H2O")

	half := at(86, 706, "1") + at(86, 694, "2") + stroke(85, 703, 93, 703)
	pageReads(t, at(50, 700, "Take")+half+at(98, 700, "tablet"), "Take 1/2 tablet")
	pageReads(t, half, "1", "2") // as in a sum
}
