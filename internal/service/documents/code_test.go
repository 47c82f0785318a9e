package documents

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/search"
)

func TestCodeIsTitledByItsDeclarations(t *testing.T) {
	for _, test := range []struct{ source, want, text string }{
		{"a.go", "Tx, Tx.Commit, List.Len, Map", `
type Tx struct{}

func (tx *Tx) Commit() error {
	const help = ` + "`\nfunc quoted() {}\n`" + `
retry:
	return run(func() {})
}

/*
func removed() {}
*/
func (*List[T]) Len() int { return 0 }
func Map[T any](x T) {}`},
		{"a.py", "Cart, Cart.total, total.price, load", `
class Cart(Base):
    """Use it so:

def example(): ...
    """
    async def total(
        self,
    ):
# a comment in the margin
        def price(item): ...
try:
    def load(): ...`},
		{"a.ts", "Id, Cart, Cart.constructor, Cart.total, load, parse, Old.run", `
export type Id = string;
export default class Cart<T> {
  constructor(private items: T[]) {}
  async total(
    tax: number,
  ): Promise<number> {
    if (tax) {
      check(
        tax);
    }
  }
}
export async function load() {
  fetch(
    url);
}
const parse = async (text: string): Cart => {};
Old.prototype.run = function () {};`},
		{"A.java", "Cart, Cart.Cart, Cart.totals, Cart.State", `
public final class Cart extends Base {
    private final List<Item> items = new ArrayList<>();
    Cart() {}
    @Override
    public <T> Map<String, T> totals(int tax)
            throws IOException {
        for (Item item : items) {
            add(item,
                tax);
        }
    }
    enum State { OPEN }
}`},
		{"a.rs", "Cart, Cart.new, Cart.fmt", `
pub struct Cart<'a>(&'a str);
impl<'a> Cart<'a> {
    pub(crate) const fn new() -> Self {}
}
impl<T> fmt::Display for Cart<T>
where
    T: Debug,
{
    fn fmt(&self) {}
}`},
		{"a.cpp", "MAX, node, find, Cart.total", `
#define MAX(a, b) a
int declared_only(void);
struct node {
	int id;
};
static struct node *
find(int id)
{
#ifdef DEBUG
	log(id,
	    1);
#endif
}
const std::string &Cart::total() const {
}`},
	} {
		if got := Split(test.source, test.text, 0); len(got) != 1 || got[0].Title != test.want {
			t.Errorf("%s: got %q, want one passage titled %q", test.source, placesAndTitles(got), test.want)
		}
	}
}

func placesAndTitles(entries []blackboard.Entry) (lines []string) {
	for _, e := range entries {
		lines = append(lines, fmt.Sprintf("%d-%d %s", e.Line, e.EndLine, e.Title))
	}
	return lines
}

func TestCodeIsCutAtItsDeclarations(t *testing.T) {
	for _, test := range []struct {
		name, source, text string
		want               []string
	}{
		{"small ones merge, and one that fits stays whole", "a.go",
			"func a() {}\nfunc b() {}\n\n// c is third.\nfunc c() {\n\tx()\n\n\ty()\n}\n", []string{"1-2 a, b", "4-9 c"}},
		{"a long one shares no passage", "a.go",
			"func a() {}\nfunc b() {\n\tfirstOfManySteps()\n\n\tsecondOfManySteps()\n}\nfunc c() {}\n", []string{"1-1 a", "2-3 b", "5-6 b", "7-7 c"}},
		{"a class is cut at its methods, and its bracket joins the last", "A.java",
			"class A {\n  void b() {\n    firstOfManySteps();\n\n    secondOfManySteps();\n  }\n}\n", []string{"1-1 A", "2-3 A.b", "5-7 A.b"}},
		{"a decorator goes with what follows", "a.py",
			"def first_of_two():\n    pass\n@mark(\n    1,\n)\ndef b():\n    pass\n", []string{"1-2 first_of_two", "3-7 b"}},
		{"a long comment is told from the signature", "a.go",
			"// Open has a comment that fills a passage.\nfunc Open() {}\n", []string{"1-1 Open (comment)", "2-2 Open"}},
	} {
		if diff := cmp.Diff(test.want, placesAndTitles(Split(test.source, test.text, 45))); diff != "" {
			t.Errorf("%s: %s", test.name, diff)
		}
	}
}

func TestManyTinyDeclarationsMakeAValidTitle(t *testing.T) {
	text := "class " + strings.Repeat("A", 70) + ":\n"
	for i := range 50 {
		text += fmt.Sprintf(" def f%d():0\n", i)
	}
	if got := Split("a.py", text, 0); len(got) != 1 || got[0].Validate() != nil || !strings.Contains(got[0].Title, ".f1,") {
		t.Errorf("got %q, want one valid passage with the first names", placesAndTitles(got))
	}
}

func TestQuestionsAboutBboltFindItsCode(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "go.etcd.io/bbolt").Output()
	if err != nil {
		t.Fatal(err)
	}
	root, index := strings.TrimSpace(string(out)), new(search.Index)
	var passages []blackboard.Entry
	err = filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".go", ".md"}, filepath.Ext(path)) {
			return err
		}
		entries, err := ReadFile(t.Context(), path, filepath.ToSlash(path[len(root)+1:]), Encoding{})
		for _, e := range entries {
			e.ID = blackboard.EntryID(len(passages))
			passages = append(passages, e)
			index.Add(protocol.SearchDoc(e))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	for question, code := range map[string]string{
		"What does Tx.Commit do, step by step?": "func (tx *Tx) Commit(",
		"Who calls db.grow?":                    "tx.db.grow(",
	} {
		var best []blackboard.Entry // few enough for a view of 2,000 tokens
		for _, hit := range search.Search(index.All(), search.Query{Text: question, Limit: 5}) {
			best = append(best, passages[hit.ID])
		}
		if !slices.ContainsFunc(best, func(e blackboard.Entry) bool { return e.Title == "Tx.Commit" && strings.Contains(e.Text, code) }) {
			t.Errorf("%q found %q, and not %q", question, placesAndTitles(best), code)
		}
	}
}
