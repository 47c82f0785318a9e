package html

import (
	"fmt"
	"strings"
	"testing"
)

// describe returns a page's blocks with " / " between them, "#" before a heading and "=" for
// a table's rule, and the lines of each.
func describe(page string) (text, lines string) {
	d, err := Read(page)
	if err != nil {
		return "error: " + err.Error(), ""
	}
	var texts, positions []string
	for _, b := range d.Segments[0].Blocks {
		text, _, ruled := strings.Cut(b.Text, "\n|---")
		if ruled {
			text += " ="
		}
		texts = append(texts, strings.Repeat("#", b.Level)+text)
		positions = append(positions, fmt.Sprintf("%d-%d", b.First, b.Last))
	}
	return strings.Join(texts, " / "), strings.Join(positions, " ")
}

func reads(t *testing.T, pages map[string]string) {
	t.Helper()
	for page, want := range pages {
		if got, _ := describe(page); got != want {
			t.Errorf("%.200s\n got %.200q\nwant %q", page, got, want)
		}
	}
}

const samplePage = `<!doctype html><style>p { color: red }</style><script>if (a<b) "<p>"</script>
<h1>Billing &amp; <i>more</i></h1>
<p>Re<b>funds</b> take
   <a href="x">five</a> days.<br>Caf&eacute;<!-- no -->
<ul><li><p>one<li>two</ul>
<h2>Plans</h2><svg><title>icon</title><path/></svg>
<table><tr><th>Plan<th>Note<th>Price
<tr><td><p>Annual</p></td><td></td><td><p>40</p></td></table>
<pre>if a:
    <b>b</b></pre>`

func TestAPageGivesWhatABrowserShows(t *testing.T) {
	reads(t, map[string]string{
		samplePage: "#Billing & more / Refunds take five days.\nCafé / - one / - two / ##Plans / " +
			"| Plan | Note | Price | = / | Annual | | 40 | / if a:\n    b",
		"<script>app()</script>":            "",
		strings.Repeat("<div>", maxDepth+1): "error: is nested more than 100000 deep",
	})
	if _, got := describe(samplePage); got != "2-2 3-4 5-5 5-5 6-6 7-7 8-8 9-10" {
		t.Errorf("the blocks are at lines %s", got)
	}
}

func TestTables(t *testing.T) {
	reads(t, map[string]string{
		`<table><caption>Sales</caption><thead><tr><th rowspan=2>Region<th colspan=2>2024<tr><th>May<th>June<tbody><tr><th>North<td>60<td>70</table>`: "Sales / | Region | 2024 May | 2024 June | = / | North | 60 | 70 |",

		`<table><tr><th>A<th>B<tbody><tr><td rowspan=0>x<td>1<tr><td>2<tbody><tr><td>y<td>3`: "| A | B | = / | x | 1 | / | x | 2 | / | y | 3 |",
		`<table><tr><td><th>May<tr><td colspan="100%">North<tr><td>a<td><p>1<p>2</table>end`: "| | May | = / | North | | / | a | 1; 2 | / end",
		`<table><tr><th>Name<td>Acme<tr><th>Plan<td>annual</table>`:                          "| Name | Acme | / | Plan | annual |",
		`<table><tr><td><b>Name</b><td>Acme<tr><td><b>Plan</b><td>annual</table>`:            "| Name | Acme | / | Plan | annual |",
		`<tr><td>A<td>B<tr><td>x</div></p><td>y`:                                             "| A | B | = / | x | y |",
		`<table><tr><th>A<th>B<tr><td>x<td><table><tr><td>1<td>2</table><tr><td>y<td>3`:      "| A | B | = / | x | 1, 2 | / | y | 3 |",
		`<table><tr><td>Menu<td><h1>News</h1><p>Today<table><tr><th>A<th>B<tr><td>x<td>y`:    "Menu / #News / Today / | A | B | = / | x | y |",
		`<table role=presentation><tr><td>Hello<td>there<tr><td>Good<td>bye</table>`:         "Hello / there / Good / bye",
	})
}

func TestARuleStrikesTextOutOnlyWithinWhatItNames(t *testing.T) {
	const style = "<style>.price .old, P>b { text-decoration: line-through }</style>"
	reads(t, map[string]string{
		style + "<div class=price><i><span class=old>30</span></i>60</div><span class=old>90</span>": "~~30~~ 60 / 90",
		style + "<p><b>30</b>60 <i><b>90</b></i>":                                                    "~~30~~ 60 90",
	})
}

func TestFormsTicksAndLigatures(t *testing.T) {
	reads(t, map[string]string{
		`Firm:<input value=Acme><input type=hidden value=x><input type=PASSWORD value=y>`:          "Firm: Acme",
		`<input type=checkbox checked>Post <input type=radio value=1>Phone`:                        "☒ Post ☐ Phone",
		`<select><option>Chad<option selected>Peru<option>Togo</select>`:                           "Chad / ☒ Peru / Togo",
		`<table><tr><th>Plan<th>Free<th>Pro<tr><td><img alt=Lock>SSO<td><td><img alt=Yes></table>`: "| Plan | Free | Pro | = / | SSO | | Yes |",
		"oﬃce ﺳﻻﻡ 10²": "office سلام 10²",
	})
}

func TestStruckAndRaisedText(t *testing.T) {
	reads(t, map[string]string{
		`<del>30</del><ins>60</ins> days, <s>10</s><b>8</b>, <strike>a <i>b</i></strike>.`:                         "~~30~~ 60 days, ~~10~~ 8, ~~a b~~.",
		`<span style="color:red; TEXT-DECORATION: underline line-through"><span>3</span>0</span>60`:                "~~30~~ 60",
		`<b class="x old">30</b>60<style>/* } */ @import "a"; i, b.old{text-decoration-line:line-through}</style>`: "~~30~~ 60",

		`<style>.a{text-decoration:line-through} .b{text-decoration:none}</style><p class="b a">x<p class=a>y<p>z`: "x / ~~y~~ / z",
		`<style>@media print{p{text-decoration:line-through}} .a p{text-decoration:line-through}</style><p>x`:      "x",

		`<table><tr><th>A<th>B<tr style="text-decoration:line-through"><td>x<td>1<tr><td><s>y<td>2`: "| A | B | = / | ~~x~~ | ~~1~~ | / | ~~y~~ | 2 |",
		`<p><s>a<p>b</s>c`: "~~a~~ / ~~b~~ c",
		`10<sup>6</sup>, 2<sup>-3</sup>, 1<sup>st</sup>, 1<sup></sup>2, 2<sup><i>n</i>+1</sup>, 11<sub>2</sub>`: "10^6, 2^-3, 1st, 12, 2^(n+1), 11_2",
		`<style>.c{vertical-align:super}</style>10<span class=c>3</span>`:                                       "10^3",
	})
}

func TestLists(t *testing.T) {
	reads(t, map[string]string{
		`<ol start=7><li>a<li><li><p>b<li value=20>c<li>d</ol>`:                        "7. a / 9. b / 20. c / 21. d",
		`<ol type=I><li>a<ol type=a><li>b<li>c<ul><li>d</ul></ol><li>e</ol>`:           "I. a / a. b / b. c / - d / II. e",
		`<ol reversed><li>a<ol reversed start=9><li>b<li>c</ol><li>d<li>e</ol>`:        "3. a / 9. b / 8. c / 2. d / 1. e",
		`<ol><li><ol style="list-style: lower-roman inside"><li>a<li>b</ol><li>c</ol>`: "1. i. a / ii. b / 2. c",
		`<ol style="list-style-type:none"><li>a</ol><li>b`:                             "- a / - b",
	})
}

func TestEquations(t *testing.T) {
	const half = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
	for math, want := range map[string]string{
		"<mn>1</mn>\n" + half: "1 1/2",
		`<semantics>` + half + `<annotation encoding="application/x-tex">\frac12</annotation></semantics>`: "1/2",

		"<mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mi>c</mi></mfrac>":                    "(a+b)/(c)",
		"<msup><mn>10</mn><mn>3</mn></msup><mtext> mg</mtext>":                                    "10^3 mg",
		"<msqrt><mi>x</mi></msqrt><mo>+</mo><mroot><mn>8</mn><mn>3</mn></mroot>":                  "√(x)+root(3, 8)",
		"<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><mi>sin</mi><mi>x</mi>":           "∑_i^n sin x",
		"<mfenced><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable>":    "(1, 2; 3)",
		"<mmultiscripts><mi>C</mi><none/><none/><mprescripts/><none/><mn>14</mn></mmultiscripts>": "(^14)C",
		`<menclose notation="updiagonalstrike"><mn>3</mn></menclose><mn>4</mn>`:                   "~~3~~ 4",
	} {
		reads(t, map[string]string{"Take <math>" + math + "</math>.": "Take " + want + "."})
	}
	reads(t, map[string]string{
		`<span><math>` + half + `</math></span><span aria-hidden="true"><span>2</span>1</span> cup`: "1/2 cup",
		"<math>" + strings.Repeat("<mrow>", 100):                                                    "error: has an equation that is nested more than 64 deep",
	})
}

func FuzzRead(f *testing.F) {
	f.Add(samplePage)
	f.Add("<td colspan=2 rowspan=2>a<tr><td>")
	f.Add("<table><caption>c<thead><tr><th colspan=2 rowspan=0>a\n<tr><td><table><td>b</table><tfoot><tr></table>")
	f.Add("<style>.a{text-decoration:line-through}</style><ol reversed type=i><li class=a value=3>1<sup>2</sup><s>x")
	f.Add("<math><mfrac><mn>1</mn><msup><mi>x</mi><mover><mn>2</mn><mo>^</mo></mover></msup></mfrac><mtable><mtr><mtd>")
	f.Fuzz(func(t *testing.T, page string) {
		d, err := Read(page)
		if err != nil {
			return
		}
		for _, b := range d.Segments[0].Blocks {
			if strings.TrimSpace(b.Text) == "" || b.First < 1 || b.Last < b.First || b.Last > strings.Count(page, "\n")+1 {
				t.Errorf("got %+v", b)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, unit := range map[string]string{
		"page":   samplePage,
		"rows":   "<tr><td rowspan=2>North<td colspan=2>70<td>5\n<tr><td>a<td>b<td>c\n",
		"nested": "<table><tr><td>a<td>b",
		"open":   "<div><span>word </i></p></li>",
	} {
		for _, n := range []int{2000, 20_000} {
			page := strings.Repeat(unit, n)
			b.Run(fmt.Sprint(name, n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Read(page); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
