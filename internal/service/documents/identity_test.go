package documents

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func (f fixture) retract(text string) {
	f.Helper()
	entries := f.entries(false)
	_, err := f.client.Retract(f.Context(), entries[slices.IndexFunc(entries, func(e blackboard.Entry) bool { return strings.Contains(e.Text, text) })].ID)
	must(f.T, err)
}

func TestFilesOfOneNameInTwoFoldersStayApart(t *testing.T) {
	f := start(t, "a/notes.md", "ours", "a/x.jsonl", `{"n":1}`, "b/notes.md", "theirs", "b/x.jsonl", `{"n":1}`)
	t.Chdir(filepath.Join(f.dir, "a"))
	f.importTo("", ".")
	t.Chdir(filepath.Join(f.dir, "b"))
	f.equal("notes.md is on the board as b/notes.md, because its name is that of "+filepath.Join(f.dir, "a", "notes.md"), f.importTo("", ".").Notes[0])
	f.holds("notes.md:1 ours", "x.jsonl:1 n: 1", "b/notes.md:1 theirs", "b/x.jsonl:1 n: 1")

	t.Chdir(f.dir) // from here, too, each is the file that it was
	f.write("a/notes.md", "ours, edited")
	must(t, os.Remove("b/x.jsonl"))
	f.importTo("", "a", "b")
	f.holds("x.jsonl:1 n: 1", "b/notes.md:1 theirs", "notes.md:1 ours, edited")
}

func TestAFolderThatMovedIsTheSameFolder(t *testing.T) {
	for _, path := range []string{".", "docs"} {
		f := start(t, "old/docs/a.md", "one", "old/docs/sub/b.md", "two", "old/c.md", "three")
		t.Chdir(filepath.Join(f.dir, "old"))
		f.importTo("", ".")
		t.Chdir(f.dir)
		must(t, os.Rename("old", "new"))
		must(t, os.Rename("new/docs/sub/b.md", "new/docs/d.md"))
		t.Chdir(filepath.Join(f.dir, "new"))
		f.importTo("", path)
		f.holds("c.md:1 three", "docs/a.md:1 one", "docs/d.md:1 two")
	}
}

func TestAnotherFolderIsNotTakenForOneThatIsGone(t *testing.T) {
	f := start(t, "a/notes.md", "ours", "a/more.md", "more", "b/notes.md", "theirs")
	t.Chdir(filepath.Join(f.dir, "a"))
	f.importTo("", ".")
	t.Chdir(filepath.Join(f.dir, "b"))
	must(t, os.RemoveAll(filepath.Join(f.dir, "a")))
	f.importTo("", ".")
	f.holds("more.md:1 more", "notes.md:1 ours", "b/notes.md:1 theirs")
}

func TestImportRetractsTheFilesThatLeftAFolder(t *testing.T) {
	f := start(t, "docs/old.md", "30 days", "docs/sub/x.jsonl", `{"text":"x","scope":"acme"}`, "docs/.named.md", "hidden", "docs/bad.md", "fine", "docs2/y.md", "beside")
	f.importTo("", "docs", "docs/.named.md", "docs2")
	f.importTo("zeta", "docs/old.md")
	for _, path := range []string{"docs/old.md", "docs/sub", "docs2"} {
		must(t, os.RemoveAll(path))
	}
	f.write("docs/new.md", "60 days", "docs/bad.md", "\xe9")

	for _, o := range []Options{{Board: boardName, Keep: true}, {Board: boardName, Wake: true}} {
		report, err := Import(t.Context(), f.client, o, "docs")
		must(t, err)
		f.equal(0, report.Retracted)
	}
	f.equal(0, f.importTo("", "docs/new.md").Retracted)
	f.equal([]Removal{{"docs/old.md", "is no longer in its folder"}, {"docs/sub/x.jsonl", "is no longer in its folder"}}, f.importTo("", "docs").Removed)
	f.holds("docs/bad.md:1 fine", "docs/.named.md:1 hidden", "docs2/y.md:1 beside", "docs/old.md:1 30 days", "docs/new.md:1 60 days")
}

func TestARenamedJSONLinesFileKeepsTheEntriesOfItsKeys(t *testing.T) {
	f := start(t, "a.jsonl", `{"text":"keyed","key":"k"}`+"\n"+`{"text":"plain"}`)
	f.importTo("", ".")
	must(t, os.Rename("a.jsonl", "b.jsonl"))
	f.equal(counts(blackboard.Imported{Added: 1, Unchanged: 1, Retracted: 1}), f.importTo("", ".").FilesImported)
}

// lines writes n of a pattern with a number in it.
func lines(n int, pattern string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, pattern, i)
	}
	return text.String()
}

func TestALineAddedAtTheTopMovesTheOtherPassages(t *testing.T) {
	const sentence = "Clause %d says that the rent is due on the first day of each month. "
	for name, text := range map[string][3]string{ // what is above, the line, and the rest
		"sections.md":    {"", "A new line.\n\n", lines(600, "# Part %[1]d\nRule %[1]d.\n")},
		"paragraphs.txt": {"", strings.Repeat("New. ", 40) + "\n\n", lines(600, sentence+"\n\n")},
		"lines.log":      {"", strings.Repeat("New. ", 40) + "\n", lines(600, sentence+"\n")},
		"words.txt":      {"\n", strings.Repeat("New. ", 40), lines(600, sentence)},
		"table.md":       {"| Item | Price |\n|---|---|\n", "| A new and rather long name | 1 |\n", lines(900, "| Part%d | 5 |\n")},
		"code.go":        {"", "func first() { println(`a line that is long enough to shift a cut`) }\n\n", lines(600, "func f%d() {\n\treturn\n}\n\n")},
		"page.html":      {"", "<p>" + strings.Repeat("New. ", 40) + "\n", lines(600, "<p>"+sentence+"\n")},
		"rows.csv":       {"id,name\n", "new,row\n", lines(600, "%d,Acme\n")},
		"rows.jsonl":     {"", `{"id":"new"}` + "\n", lines(600, `{"id":%d}`+"\n")},
	} {
		f := start(t, name, text[0]+text[2])
		f.importTo("", ".")
		before, edited := f.entries(false), text[0]+text[1]+text[2]
		f.write(name, edited)
		if n := f.importTo("", "."); n.Added+n.Replaced > 2 || n.Retracted > 0 || n.Unchanged < len(before)-1 {
			t.Errorf("%s of %d passages: %+v", name, len(before), n.FilesImported)
		}
		was := before[len(before)-2]
		is, err := f.client.Entry(t.Context(), was.ID)
		must(t, err)
		if !is.Current() || is.Line != was.Line+strings.Count(text[1], "\n") {
			t.Errorf("%s: %+v became %+v", name, was, is)
		}
	}
}

func TestAKeysHistoryIsThatOfOnePassage(t *testing.T) {
	f := start(t, "a.md", "# Rent\nIt is 900 a month.\n# Pets\nCats are allowed.\n# Keys\nThere are two.", "b.csv", "id,city,n\n1,Oslo,5\n2,Rome,6\n3,Bern,7")
	f.importTo("", ".")
	f.write("a.md", "# Parking\nIt is free.\n# Rent\nIt is 950 a month.\n# Locks\nThere are two.", "b.csv", "id,city,n\n9,Lima,1\n1,Oslo,8\n3,Bern,7")
	f.importTo("", ".")
	f.write("a.md", "# Parking\nIt is free.\n# Rent\nIt is 950 a month.\n# Bins\nOn Monday.\n# Locks\nThere are two.")
	f.importTo("", ".")

	history := map[string][]string{}
	for _, e := range f.entries(true) {
		history[e.Key] = append(history[e.Key], e.Title+"/"+strings.ReplaceAll(e.Text, "\n", " "))
	}
	f.equal(map[string][]string{
		"a.md#1": {"Rent/It is 900 a month.", "Rent/It is 950 a month."}, "a.md#2": {"Pets/Cats are allowed."},
		"a.md#3": {"Keys/There are two.", "Locks/There are two."}, "a.md#4": {"Parking/It is free."}, "a.md#5": {"Bins/On Monday."},
		"b.csv#1": {"/id: 1 city: Oslo n: 5", "/id: 1 city: Oslo n: 8"}, "b.csv#2": {"/id: 2 city: Rome n: 6"},
		"b.csv#3": {"/id: 3 city: Bern n: 7"}, "b.csv#4": {"/id: 9 city: Lima n: 1"},
	}, history)
}

func TestWhatAPersonRetractedStaysOut(t *testing.T) {
	files := []string{"a.md", "# A\nwrong a", "b.csv", "id,x\n1,wrong b", "c.jsonl", `{"text":"wrong c","key":"k"}` + "\n" + `{"text":"wrong d"}`, "e.jsonl", `{"x":"wrong e"}`}
	for _, write := range []func(fixture) Report{fixture.sync, func(f fixture) Report { return f.importTo("", ".") }} {
		f := start(t, files...)
		write(f)
		for range 5 {
			f.retract("wrong")
		}
		f.write("a.md", "# Renamed\nnew\nwrong a\n\nnewer", "b.csv", "id,x\n0,new\n1,wrong b", "c.jsonl", "\n"+files[5], "e.jsonl", "\n"+files[7])
		f.equal(5, write(f).Withheld)
		f.holds("a.md:2 new", "a.md:5 newer", "b.csv:2 id: 0\nx: new")

		for i := 0; i < len(files); i += 2 {
			must(t, os.Remove(files[i]))
		}
		write(f)
		f.write(files...)
		write(f)
		f.holds()

		f.write("a.md", "# A\nright a")
		write(f)
		f.holds("a.md:2 right a")
		f.write("a.md", "# A\nwrong a", "b.csv", "id,x\n1,right b")
		write(f)
		f.write("b.csv", "id,x\n1,right b\n1,wrong b")
		write(f)
		f.holds("b.csv:2 id: 1\nx: right b")
	}
}

func TestWhatAPersonRetractedStaysOutOfARenamedFile(t *testing.T) {
	f := start(t, "a.md", "# A\nwrong a\n# B\nright", "a.jsonl", `{"text":"wrong b","scope":"acme"}`)
	f.importTo("", ".")
	f.retract("wrong")
	f.retract("wrong")
	must(t, os.Remove("a.md"))
	must(t, os.Rename("a.jsonl", "b.jsonl"))
	for _, more := range []string{"", "\n"} {
		f.write("b.md", "# Other\nnew\nwrong a\n# B\nright"+more)
		f.equal(2, f.importTo("", ".").Withheld)
		f.holds("b.md:2 new", "b.md:5 right")
	}
}

func TestARenameWithholdsOnlyWhatWasRetracted(t *testing.T) {
	f := start(t, "a.jsonl", `{"text":"ok","scope":"acme"}`+"\n"+`{"text":"ok","scope":"zeta"}`, "a.md", "# Basic\nsame\n# Pro\nsame",
		"a.csv", "n\ntwin\ntwin", "a.txt", lines(100, "Sentence %d is one of many. "))
	f.importTo("", ".")
	for _, text := range []string{"ok", "same", "twin", "Sentence 50 "} {
		f.retract(text)
	}
	before := f.entries(false)
	for _, extension := range []string{".jsonl", ".md", ".csv", ".txt"} {
		must(t, os.Rename("a"+extension, "b"+extension))
	}
	f.equal(4, f.importTo("", ".").Withheld)
	f.equal(len(before), len(f.entries(false)))
	for i, e := range f.entries(false) {
		f.equal([]string{before[i].Scope, before[i].Title, before[i].Text}, []string{e.Scope, e.Title, e.Text})
	}
}

func TestRetractedTextStaysOutHoweverItWasCut(t *testing.T) {
	code := "func a() {\n" + strings.Repeat("\tstep()\n\n", 200) + "\tlast()\n}\n\nfunc b() {}"
	f := start(t, "d/a.go", code+"\n\nfunc c() {}", "d/b.html", "<table><tr><th>Item<th>Price<tr><td>Cup<td>5</table>")
	f.asReleased("d/a.go", "\tlast()\n}\n\nfunc b() {}")
	f.asReleased("d/b.html", "Item | Price\nCup | 5")
	f.retract("last")
	f.retract("Cup")
	f.equal(2, f.importTo("", "d").Withheld)
	var text string
	for _, e := range f.entries(false) {
		text += withoutSpace(e.Text)
	}
	f.equal("funca(){"+strings.Repeat("step()", 200)+"funcc(){}", text)
}

func TestImportsThatRaceForANameBothKeepTheirFile(t *testing.T) {
	f := start(t, "a/notes.md", "ours", "b/notes.md", "theirs")
	t.Chdir(filepath.Join(f.dir, "a"))
	other := sync.OnceFunc(func() { // after this import has chosen its names
		t.Chdir(filepath.Join(f.dir, "b"))
		f.importTo("", ".")
		t.Chdir(filepath.Join(f.dir, "a"))
	})
	_, err := Import(t.Context(), f.client, Options{Board: boardName, Progress: func(int64, int64, string) { other() }}, ".")
	must(t, err)
	f.holds("notes.md:1 theirs", "a/notes.md:1 ours")
}

func TestABoardMadeOfAnExportFollowsTheFile(t *testing.T) {
	f := start(t, "a.md", "# A\none\n# B\ntwo\n# C\nthree")
	f.importTo("", "a.md")
	f.write("a.md", "# A\none\n# C\nthree")
	f.importTo("", "a.md")
	f.importText("copy", f.export(true))
	f.write("a.md", "# A\none\n# B\ntwo")
	report, err := Import(t.Context(), f.client, Options{Board: "copy"}, "a.md")
	must(t, err)
	f.equal(counts(blackboard.Imported{Added: 1, Unchanged: 1, Retracted: 1}), report.FilesImported)
}

func TestALineThatFewerMaySeeReplacesItsEntry(t *testing.T) {
	f := start(t, "a.jsonl", `{"text":"pay","visible_to":["hr","intern"]}
		{"text":"plan","scope":"acme"}
		{"text":"ok","scope":"acme"}
		{"text":"old"}`)
	f.importTo("", ".")
	f.write("a.jsonl", `{"text":"pay","visible_to":["hr"]}
		{"text":"plan","scope":"acme","visible_to":["hr"]}
		{"text":"ok","scope":"zeta"}`)
	f.equal("a.jsonl no longer has 1 of its lines, which stay on the board where every scope sees them", f.importTo("", ".").Notes[0])
	var got []string
	for _, e := range f.entries(false) {
		got = append(got, fmt.Sprint(e.Text, " ", e.Scope, e.VisibleTo))
	}
	f.equal([]string{"ok acme[]", "old []", "pay [hr]", "plan acme[hr]", "ok zeta[]"}, got)

	f.write("a.jsonl", `{"text":"plan","scope":"acme"}`)
	f.equal(counts(blackboard.Imported{Added: 1, Retracted: 1}), f.importTo("", ".").FilesImported)
}

func TestALineThatMayHaveMovedBetweenScopesIsReported(t *testing.T) {
	f := start(t, "a.jsonl", `{"text":"annual","key":"plan","scope":"acme"}
		{"text":"owes 5","scope":"acme"}
		{"text":"Ulm","key":"city","scope":"acme"}
		{"text":"gone","key":"old","scope":"acme"}`)
	f.importTo("", ".")
	f.write("a.jsonl", `{"text":"monthly","key":"plan","scope":"zeta"}
		{"text":"owes 5","scope":"zeta"}
		{"text":"Ulm","key":"city","scope":"acme"}
		{"text":"Ulm","key":"city","scope":"zeta"}`)
	report := f.importTo("", ".")
	f.equal([]string{"a.jsonl now has 2 of its lines only under another scope. Their old entries can still be read in the old one; if the lines moved, retract each: e1 e2"}, report.Notes)
	f.equal([]blackboard.EntryID{1, 2}, report.LeftInOldScope)

	_, err := f.client.Retract(t.Context(), 1)
	must(t, err)
	f.write("a.jsonl", `{"text":"monthly","key":"plan","scope":"zeta"}`)
	f.equal(0, len(f.importTo("", ".").LeftInOldScope))
}

func TestRowsOfJSONLinesKeepTheirWalls(t *testing.T) {
	f := start(t, "a.jsonl", `{"owes":5,"scope":"acme"}`+"\n"+`{"owes":6,"visible_to":["clerk"]}`)
	f.importTo("", ".")
	entries := f.entries(false)
	f.equal([]string{"acme", "", "clerk"}, slices.Concat([]string{entries[0].Scope, entries[1].Scope}, entries[0].VisibleTo, entries[1].VisibleTo))
	f.equal([]Skip{{Path: "a.jsonl", Reason: `a.jsonl:1: the line names scope "acme", but the import is into scope "zeta"`, Failed: true}}, f.importTo("zeta", ".").Skipped)
}

func TestALineThatGainsAScopeIsNoLongerShared(t *testing.T) {
	f := start(t, "a.jsonl", `{"owes":5}`, "b.jsonl", `{"text":"x"}`+"\n"+`{"text":"y","key":"k"}`+"\n"+`{"text":"both"}`)
	f.post(blackboard.Entry{Kind: "fact", Key: "plan", Text: "for all"})
	f.importTo("", ".")
	f.write("a.jsonl", `{"scope":"acme","owes":5}`, "b.jsonl", `{"text":"x","visible_to":["clerk"]}
		{"text":"y","key":"k","scope":"acme"}
		{"text":"both"}
		{"text":"both","scope":"acme"}
		{"text":"theirs","key":"plan","scope":"acme"}`)
	f.equal(3, f.importTo("", ".").Retracted)
	var shared []string
	for _, e := range f.entries(false) {
		if e.Scope == "" && e.VisibleTo == nil {
			shared = append(shared, e.Text)
		}
	}
	f.equal([]string{"for all", "both"}, shared)
}

// asReleased writes passages as the first release did: with no order, and their file with no path.
func (f fixture) asReleased(source string, texts ...string) {
	f.Helper()
	batch := protocol.FileImport{Import: blackboard.Import{Board: boardName}}
	record := protocol.Document{Name: source, Digest: "v3-" + hashOf(strings.Join(texts, "\n"))}
	for i, text := range texts {
		e := blackboard.Entry{Kind: blackboard.KindPassage, Source: source, Key: numberedKey(source, i+1), Text: text, Line: i + 1, EndLine: i + 1}
		if IsJSONLines(source) {
			e.Key, _ = contentKeys{}.next(source, blackboard.Entry{Text: text})
		}
		batch.Entries, record.Keys = append(batch.Entries, e), append(record.Keys, e.Key)
	}
	if !IsJSONLines(source) {
		batch.Documents = []protocol.DocumentWrite{{Document: record}}
	}
	_, err := protocol.Of(f.client).ImportFiles(f.Context(), batch)
	must(f.T, err)
}

func TestABoardOfTheFirstReleaseTakesAnImportWithoutDoubling(t *testing.T) {
	f := start(t, "docs/a.md", "same\n\nwrong", "docs/new.md", "60 days", "docs/n.rtf", `{\rtf1 x}`,
		"docs/r.jsonl", `{"n":1}`+"\n"+`{"n":"1.500"}`+"\n"+`{"n":3,"scope":"acme"}`+"\n"+`{"n":"wrong","scope":"acme"}`)
	f.asReleased("docs/a.md", "same", "wrong")
	f.asReleased("docs/old.md", "30 days")
	f.asReleased("docs/n.rtf", `{\rtf1 x}`)
	f.asReleased("docs/r.jsonl", "n: 1", "n: 1.500", "n: 3\nscope: acme", "n: wrong\nscope: acme", "n: gone", "n: gone\nscope: zeta")
	f.asReleased("elsewhere.md", "from another folder")
	f.retract("wrong")
	f.retract("wrong")
	for _, path := range []string{"docs", ".", "docs"} {
		f.importTo("", path)
		f.holds("docs/a.md:1 same", "docs/r.jsonl:1 n: 1", "docs/r.jsonl:5 n: gone", "elsewhere.md:1 from another folder",
			"docs/new.md:1 60 days", `docs/r.jsonl:2 n: "1.500"`, "docs/r.jsonl:3 n: 3\nscope: acme")
	}
}

func TestTheFirstReleasesFilesAreKnownFromAnotherDirectory(t *testing.T) {
	f := start(t, "r/a.md", "same", "r/b.md", "edited", "other/b.md", "another")
	f.asReleased("a.md", "same")
	f.asReleased("b.md", "before")
	f.importTo("", "other", "r")
	f.holds("a.md:1 same", "other/b.md:1 another", "b.md:1 edited")
}

func TestSwappedSectionsKeepTheirKeys(t *testing.T) {
	f := start(t, "a.md", "# Cats\nNo.\n# Dogs\nYes.", "b.csv", "name,plan\nbob,gold")
	f.importTo("", ".")
	f.write("a.md", "# Cats\nYes.\n# Dogs\nNo.", "b.csv", "name,plan\ndan,gold")
	f.importTo("", ".")
	var got []string
	for _, e := range f.entries(false) {
		got = append(got, e.Key+e.Title)
	}
	f.equal([]string{"a.md#1Cats", "a.md#2Dogs", "b.csv#2"}, got)
}

// recut cuts text, given the chunks that it had before.
func recut(source, text string, before []chunk) []chunk {
	var passages []stored
	for i, c := range before {
		passages = append(passages, stored{key: c.key, title: c.title, text: c.content(), order: i})
	}
	e := newEarlier(passages, len(text)*1000)
	chunks := formatOf(source).split(cutter{size: chunkBytes, earlier: e}, text)
	e.match(source, chunks)
	return chunks
}

func TestAnEditLosesNothingAndChangesLittle(t *testing.T) {
	shapes := []string{"Line %d.\n", "Paragraph %d, of some more words.\n\n", "word%d ", "| %d | cell |\n", "黑板%d。", "\n# Heading %d\n", "\nfunc f%d() {\n", "}\n// %d\n", "\n| A%d | B |\n|---|---|\n"}
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		var pieces []string
		for len(pieces) < 1000 {
			shape := random.IntN(len(shapes))
			for range 1 + random.IntN([]int{300, 1}[shape/5]) {
				pieces = append(pieces, fmt.Sprintf(shapes[shape], len(pieces)))
			}
		}
		source := []string{"a.md", "a.txt", "a.go"}[seed%3]
		before := recut(source, strings.Join(pieces, ""), nil)
		for i, again := range recut(source, strings.Join(pieces, ""), before) {
			if again != before[i] {
				t.Fatalf("seed %d: the same text gave %#v, and then %#v", seed, before[i], again)
			}
		}

		pieces[random.IntN(len(pieces))] += strings.Repeat("more ", random.IntN(60)) + "\n"
		text := strings.Join(pieces, "")
		after, changed := recut(source, text, before), 0
		for i, c := range after {
			if !slices.ContainsFunc(before, func(old chunk) bool { return old.key == c.key && old.text == c.text }) {
				changed++
			}
			after[i].key = ""
		}
		if err := checkPassages(slices.Collect(document{source: source, chunks: after}.entries), source, text, chunkBytes); err != nil || changed > 4 {
			t.Fatalf("seed %d: %d of %d passages changed; %.300v", seed, changed, len(after), err)
		}
	}
}

func FuzzAnEditLosesNothing(f *testing.F) {
	f.Add(lines(60, "Line %d of a text.\n"), "| a | b |\n|---|---|\n", uint16(70), uint8(0))
	f.Fuzz(func(t *testing.T, text, insert string, at uint16, format uint8) {
		source, cut := []string{"a.md", "a.txt", "a.go"}[format%3], min(int(at), len(text))
		edited := clean(text[:cut] + insert + text[cut:])
		after := recut(source, edited, recut(source, clean(text), nil))
		for i := range after {
			after[i].key = ""
		}
		if err := checkPassages(slices.Collect(document{source: source, chunks: after}.entries), source, edited, chunkBytes); err != nil {
			t.Error(err)
		}
	})
}
