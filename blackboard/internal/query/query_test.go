package query

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
)

// A board is entries whose ids are their places, from 1.
type board struct {
	entries []bb.Entry
	limits  Limits
	reads   map[string]int // by kind
}

func newBoard() *board {
	return &board{limits: Limits{Time: time.Minute, Memory: 32 << 20, Rows: 100, Bytes: 1 << 20}, reads: map[string]int{}}
}

func (b *board) add(e bb.Entry) {
	e.ID = bb.EntryID(len(b.entries) + 1)
	b.entries = append(b.entries, e)
}

func (b *board) post(kind string, data ...string) *board {
	for _, d := range data {
		b.add(bb.Entry{Kind: kind, Text: "Noted.", Title: "A title", Data: json.RawMessage(d)})
	}
	return b
}

func (b *board) imported(file string, rows ...string) *board {
	for _, text := range rows {
		b.add(bb.Entry{Kind: bb.KindPassage, Source: file, Unit: bb.UnitRow, Text: text})
	}
	return b
}

// ask returns the rows of a result and then its notes, or else its problem.
func (b *board) ask(t testing.TB, sql string) string {
	catalog := NewCatalog(func(ids []bb.EntryID, visit func(bb.Entry) error) (err error) {
		for i := 0; err == nil && i < len(ids); i++ {
			e := b.entries[ids[i]-1]
			b.reads[e.Kind]++
			err = visit(e)
		}
		return err
	})
	for _, e := range b.entries {
		catalog.Add(e)
	}
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	switch r, err := catalog.Run(ctx, stop, sql, b.limits); {
	case err != nil || r.Problem != "":
		return fmt.Sprint("refused: ", r.Problem, err)
	default:
		return strings.Join(append(protocol.Lines(r.Table)[1:], r.Notes...), " ")
	}
}

// want takes pairs of a query and its answer, or "refused: " and a part of the reason.
func (b *board) want(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got, want := b.ask(t, pairs[i]), pairs[i+1]
		reason, refused := strings.CutPrefix(want, "refused: ")
		if refused && strings.HasPrefix(got, "refused: ") && strings.Contains(got, reason) {
			continue
		}
		if got != want {
			t.Errorf("%s\n got: %s\nwant: %s", pairs[i], got, want)
		}
	}
}

func TestKindsAreTables(t *testing.T) {
	b := newBoard().
		post("deal", `{"value": 10, "year": 2027, "won": true, "parties": ["A", "B"]}`, `{"value":2.5,"year":2027,"won":false}`, `{"value":null,"year":2026}`, `[1]`, `{}`).
		post("follow-up", `{"deal":"e1","order":1}`).post("order", `{"n":9007199254740993}`, `{"n":1}`)
	b.want(t,
		"select count(*) as n, sum(value) as total from deal where year = 2027", "[2,12.5]",
		"select count(*), count(value), avg(value), total(won) from DEAL where year >= '2026';", "[3,2,6.25,1]",
		"select id, kind, text, title, source, pinned from deal where won -- the one", `["e1","deal","Noted.","A title",null,0]`,
		"select * from deal limit 1", `["e1","deal",null,"Noted.",10,2027,1,"[\"A\", \"B\"]"]`,
		"select p.value from deal, json_each(parties) p", `["A"] ["B"]`,
		"select data from deal where id = 'e4'", `["[1]"]`,
		`select value from deal d join "follow-up" f on f.deal = d.id`, "[10]",
		`select sum(n) from "order"`, "[9007199254740994]",
		"with d as (select value from deal) select sum(value) over (rows 1 preceding) from d limit 3", "[10] [12.5] [2.5]",
		"select sum(value) from deal where 0", "[null]",
		"select sum(text) from deal", `refused: sum() takes numbers, and was given the text "Noted."`,
		`select count(*) from deal where "years" = 2027`, "refused: Table deal has: value real, year integer, won boolean, parties json, id text",
		"select 1 from deals", `refused: no such table: deals. The tables are: deal, "follow-up", "order"`,
		"select 1 from follow-up", `refused: syntax error. The tables are: deal, "follow-up"`,
		"select 1 from deal where year = ?", "refused: no parameters",
	)
	if got := b.ask(t, " "); !strings.Contains(got, `["\"follow-up\"",1,"deal text, \"order\" integer, id text, kind text, source text, text text"]`) {
		t.Errorf("the tables are %s", got)
	}
}

func TestAWorkbooksSumIsOfItsStoredNumbers(t *testing.T) {
	sheet := func(cells ...string) *board {
		b := newBoard()
		for _, cell := range cells {
			b.add(bb.Entry{Kind: bb.KindPassage, Source: "a.xlsx", Part: "sheet S", Title: "S", Unit: bb.UnitRow, Text: "v: " + cell})
		}
		return b
	}
	const sum = "select sum(v) from passage"
	sheet("$1 (exactly 1.4)", "$(3) (exactly -2.675)", "$5").want(t, sum, "[3.725]")
	sheet("12% (exactly 12.34%)", "5%").want(t, sum, "[17.34]")
	sheet("$1 (exactly 1.4)", "2 € (exactly 2.2)").want(t, sum, "refused: different units")
}

func TestEachTableOfAWorkbookIsATable(t *testing.T) {
	b := newBoard()
	for _, row := range [][3]string{{"a.xlsx", "Costs", "2"}, {"a.xlsx", "Costs", "3"}, {"a.xlsx", "Summary", "5"}, {"b.xlsx", "Sheet1", "$1,200"}, {"b.xlsx", "Sheet1", "$ (1,193)"}} {
		b.add(bb.Entry{Kind: bb.KindPassage, Source: row[0], Part: "sheet " + row[1], Title: row[1], Unit: bb.UnitRow, Text: "paid: TRUE\namount: " + row[2]})
	}
	b.add(bb.Entry{Kind: bb.KindPassage, Source: "b.xlsx", Part: "sheet Sheet1", Title: "Sheet1", Unit: bb.UnitRow, Text: "amount: 9", Tags: []string{rowtext.TagOutsideTable}})
	b.want(t,
		`select sum(amount), part from "a.xlsx/Costs"`, `[5,"sheet Costs"]`,
		`select sum(amount) from "b.xlsx" where paid = true`, "[7]",
		`select sum(amount) from "a.xlsx"`, `refused: The tables are: passage, "a.xlsx/Costs", "a.xlsx/Summary", "b.xlsx"`)
}

func TestOnlyTheTablesInUseAreRead(t *testing.T) {
	b := newBoard().post("deal", `{}`).post("note", `{}`)
	b.want(t, "select count(*) as note from deal", "[1]")
	if b.reads["note"] > 0 {
		t.Error("the notes were read")
	}
}

func TestNamesThatClash(t *testing.T) {
	b := newBoard().post("row", `{"id":7,"source":"web","title":"Lease","data":1,"data.id":8,"Total":1}`, `{"total":2}`).
		post("both", `{"a":1,"A":2}`).post("Both", `{"a":3}`).imported("a.csv", "id: 5\ntext: hello")
	b.want(t,
		`select id, "data.id", "data.source", title, "entry.title", "data.data", "data.data.id" from row limit 1`, `["e1",7,"web","Lease","A title",1,8]`,
		"select count(*) from row where source = 'web'", `[0] source is the entry's own; the data's field of that name is "data.source"`,
		"select sum(total) from row", "[3]",
		"select sum(a) from both", "refused: one of several values",
		"select sum(data ->> 'A') from both", "[2] table both also holds Both, since SQL ignores case",
		`select id, text, "entry.id" from "a.csv"`, `[5,"hello","e5"]`,
	)
}

func TestATableOfManyFields(t *testing.T) {
	b := newBoard()
	for i := range 3000 {
		b.post("wide", fmt.Sprintf(`{"f%d":%d}`, i, i))
	}
	b.want(t, "select sum(f2999) from wide", "[2999]")
}

func TestTypedNumbersAreReadRightlyOrRefused(t *testing.T) {
	for cells, want := range map[string]string{
		"1,234.5|10|2,000":             "[3244.5,10,2]",
		"12,5|1.234,5|1.000|9":         "[2256,9,3]",
		"1 234|1\u00a0000,5|1'000|9":   "[3243.5,9,3]",
		"1,234,567|12,34,567|9":        "[2469143,9,2]",
		"$1,200.50|-$3|($7.50)|9":      "[1199,-7.5,1]",
		"12,50 €|€ 9|−1,5|3-":          "[17,-3,1]",
		"12%|9.5 %":                    "[21.5,9.5,1]",
		"11|n/a|-|N/A|9":               "[20,9,1]",
		"0.1|0.2|.4|1e1":               "[10.7,0.1,0]",
		"0,125|1,500":                  "[1.625,0.125,0]",
		"1,234|9":                      "refused: may mean 1234 or 1.234",
		"1.234|9":                      "refused: may mean 1.234 or 1234",
		"12,5|12.5|1,234":              `refused: "1,234" of entry e3 may mean`,
		"$5|€5":                        "refused: different units",
		"5%|0.05":                      "refused: different units",
		"5|pending|pending|pending":    `refused: "pending" of entry e2 cannot be read as a number`,
		"12,5|unknown|see note":        "refused: cannot be read",
		"12,5|007":                     `refused: "007"`,
		"1.2M|5k|3 million":            "refused: cannot be read",
		"12,34,5|1":                    "refused: cannot be read",
		"00123|124":                    `refused: holds text such as "00123"`,
		"192.168.100.200|10.0.0.1":     `refused: holds text such as "192.168.100.200"`,
		"1.234.567.890|9":              "[1234567899,9,1]",
		"1e999|1":                      "refused: too large",
		"9000000000000000000000|1.5|2": "refused: cannot be read",
	} {
		b := newBoard()
		for cell := range strings.SplitSeq(cells, "|") {
			b.imported("a.csv", "n: "+cell)
		}
		b.want(t, "select sum(n), min(n), count(*) filter (where n > 10) from passage -- "+cells, want)
	}
}

func TestACellThatCannotBeReadIsOnlyShown(t *testing.T) {
	b := newBoard().imported("a.csv", "n: 10", "n: 9", "n: 1.234", "n: 1,5", "n: 1.5")
	const refused = `refused: "1.234" of entry e3`
	b.want(t,
		"select n from passage where id > 'e1' limit 2", `[9] ["1.234"]`,
		`select * from "a.csv" order by id limit 1 offset 2`, `["1.234","e3"]`,
		"select n from passage order by n", refused,
		"select id, n from passage order by 2", refused,
		"select n as m from passage order by m", refused,
		"select n * 2 from passage", refused,
		"select max(n) from passage", refused,
		"select id from passage where n > 5", refused,
		"select * from (select * from passage) where n > 5", refused,
		"select sum(n) from passage where data ->> 'n' != '1.234'", "[22]",
	)
}

func TestEachFileHasItsOwnNumbers(t *testing.T) {
	b := newBoard().imported("de.csv", "n: 1.500\nzip: 01067", "n: 2,5\nzip: 80331").imported("us.csv", "n: 1,500\nprice: 1,009.99").
		imported("list.json", "n: 1.500\nok: true").imported("films.csv", "name: 1984", "name: Dune", "name: Emma")
	b.want(t,
		"select source, sum(n) from passage where n group by 1", `["de.csv",1502.5] ["list.json",1.5] ["us.csv",1500]`,
		`select zip from "de.csv" where zip in ('01067', 80331)`, `["01067"] ["80331"]`,
		"select count(*) from passage where ok", "[1]",
		"select name from passage where name < 'E'", `["1984"] ["Dune"]`,
	)
}

func TestAStringInAJSONFileIsNoJSONNumber(t *testing.T) {
	newBoard().imported("a.json", `n: "1.500"`, "n: 900").want(t, "select sum(n) from passage", `refused: may mean 1.500 or 1500`)
	newBoard().imported("a.json", `n: "1.500"`, "n: 2,5").want(t, "select sum(n) from passage", "[1502.5]")
}

func TestNumbersInData(t *testing.T) {
	newBoard().post("a", `{"v":"1,234.5","code":"00123"}`, `{"v":"12,5"}`, `{"v":1.125}`).post("b", `{"v":1}`, `{"v":{"a":2}}`).
		post("c", `{"v":99999999999999999999}`).post("d", `{"v":9007199254740993}`, `{"v":0.5}`).want(t,
		"select sum(v), max(code) from a", `[1248.125,"00123"]`,
		"select avg(v) from b", "refused: cannot be read as a number",
		"select v from c", `["99999999999999999999"]`,
		"select v + 1 from c", "refused: too large to be exact",
		"select max(v) from d", "[9007199254740993]",
	)
}

func TestMoneyHasNoNoise(t *testing.T) {
	b := newBoard()
	for range 1001 {
		b.imported("a.csv", "price: 19.99\nfee: 5.00\nn: 3")
	}
	b.want(t, "select sum(price), sum(price * n), avg(price), 0.1 + 0.2, max(fee) / 2, 1 / 3.0 from passage", "[20009.99,60029.97,19.99,0.3,2.5,0.3333333333333333]")
}

func TestARowOfAnEarlierReleaseThatCannotBeToldApart(t *testing.T) {
	newBoard().imported("old.csv", "note: see\nbelow\namount: 999\namount: 5\nn: 1").want(t,
		"select sum(amount) from passage", "refused: import the file again",
		"select sum(n), note from passage", `[1,"see\nbelow"]`,
	)
}

func TestAQueryOnlyReads(t *testing.T) {
	b, dir := newBoard().post("deal", `{"n":1}`), t.TempDir()
	file := filepath.Join(dir, "x.db")
	for _, sql := range []string{
		"attach '" + file + "' as x", "vacuum into '" + file + "'", "vacuum", "pragma temp_store_directory = '" + dir + "'", "pragma temp_store = file",
		"select * from pragma_database_list", "select name from sqlite_master", "select load_extension('" + file + "')",
		"select writefile('" + file + "', 'x')", "select readfile('" + file + "')",
		"delete from deal", "update deal set n = 2", "insert into deal (n) values (1) returning n", "drop table deal", "create temp table t (a)",
		"begin", "select 1; select 2", "select 1; delete from deal", "-- nothing", "select 1\x00; select 2",
	} {
		b.want(t, sql, "refused: ")
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("a query made %v", files)
	}
}

func TestLimits(t *testing.T) {
	const endless = "with recursive c(n) as (select 1 union all select n + 1 from c) "
	b := newBoard()
	b.limits.Memory = 4 << 20
	b.want(t,
		endless+"select count(*) from (select n from c limit 100)", "[100]",
		endless+"select n from c", "refused: more than its limit of 100 rows",
		endless+"select printf('%.*c', 100000, 'x') from c", "refused: larger than its limit of 1 MiB",
		endless+"select printf('%.*c', 10000, 'x') || n as s from c order by s", "refused: more than its 4 MiB of memory",
	)
	b.post("big", `{"a":"`+strings.Repeat("x", 3<<20)+`"}`).want(t, "select length(a) from big", "refused: more than its 4 MiB of memory")
	b.limits.Time = time.Millisecond
	b.want(t, endless+"select count(*) from c", "refused: ran for more than its limit of 1ms")
}

func TestJoinsByName(t *testing.T) {
	newBoard().imported("a.csv", "cust: x\nn: 1", "cust: y\nn: 2").imported("b.csv", "Cust: x\ncity: Ulm").want(t,
		`select n, city from "a.csv" join "b.csv" using (cust)`, `[1,"Ulm"]`,
		`select n, city from "a.csv" left join "b.csv" using ('CUST')`, `[1,"Ulm"] [2,null]`,
		`select cust from "a.csv" full join "b.csv" using ([cust])`, `["x"] ["y"]`,
		`select n from "a.csv" natural /* left */ join "b.csv"`, "refused: USING",
		`select 'natural join'`, `["natural join"]`,
	)
}

func TestADecimalMarkIsNotGuessed(t *testing.T) {
	newBoard().post("a", `{"v":"12,5"}`, `{"v":"27,000"}`, `{"v":99.5}`).post("b", `{"v":"12.5"}`, `{"v":"27.000"}`).
		imported("de.csv", "lat: 52.52\numsatz: 1.234", "umsatz: 12.500", "umsatz: 900").want(t,
		"select sum(v) from a", `refused: "27,000" of entry e2 may mean`,
		"select sum(v) from b", `refused: "27.000" of entry e5 may mean`,
		`select sum(umsatz) from "de.csv"`, `refused: "1.234" of entry e6 may mean`,
	)
}

func TestTextIsNeverSilentlyANumber(t *testing.T) {
	b := newBoard().post("deal",
		`{"hk":"HKD 1,200.50","rs":"Rs 1200","qty":2,"month":"01","amt":"1,234.5","who":"Room 1","lines":[{"p":"1,234.5","q":"2"}]}`,
		`{"hk":"HKD 900.00","rs":"Rs 900","qty":1,"month":"09","amt":"5","who":"Room 2"}`, `{"month":"10"}`, `{"month":"n/a"}`)
	const unordered = `refused: holds texts such as "Rs 1200" and "Rs 900"`
	const quoted = "refused: is text, which SQLite would not read as that number"
	const garbled = "refused: which SQLite would not calculate with as that number"
	b.want(t,
		"select max(hk), sum(hk * qty) from deal", "[1200.5,3301]",
		"select month from deal where month = 9", `["09"]`,
		"select month from deal where month >= 9 order by 1 desc", `["10"] ["09"]`,

		"select count(*) from deal where amt > '1,000'", quoted,
		"select count(*) from deal d where (who = 'x' or d.amt between 1 and '$2000')", quoted,
		"select count(*) from deal where amt in (5, '1,234.5')", quoted,
		"select sum(amt) as s from deal group by who having s > '1000'", quoted,
		"select sum(case when qty = '2' then amt end) from deal where amt > '1000'", "[1234.5]",

		"select max(rs) from deal", unordered,
		"select sum(coalesce(rs, 0) * qty) from deal", garbled,
		"select max(case when qty then r end) from (select qty, rs r from deal)", unordered,
		"select (select rs from deal) * 2", garbled,
		"with t(n, r) as (select qty, rs from deal) select max(r) from t", unordered,
		"select max(r) from (select null as r union all select rs from deal)", unordered,
		"with t as (select rs, qty * 2 as n from deal) select rs from t order by n desc limit 1", `["Rs 1200"]`,
		"select who, rs from deal order by 2 desc limit 1", unordered,
		"select sum(cast(data->>'amt' as real)) from deal", garbled,
		"select sum(cast(data->>'amt' as real)) from deal where qty > 0", garbled,
		"select sum(cast(data->>'amt' as real)) from deal where data->>'amt' not like '%,%'", garbled,
		"select sum(replace(rs, 'Rs ', '') * qty) from deal", garbled,
		"select count(*) from deal where json_extract(data, '$.amt') > 10", "refused: would not compare with a number",
		"select sum(j.value->>'p' * 2) from deal, json_each(lines) j", garbled,
		"select sum(j.value + 0) from deal, json_each(lines -> 0) j", garbled,

		"select sum(j.value->>'q' * 2) from deal, json_each(lines) j", "[4]",
		"select rs, sum(amt * qty) from deal where data ->> 'amt' != '5' group by rs order by 2, who", `["Rs 1200",2469]`,
		"select count(*) from deal where date(qty, 'unixepoch', '+1 day') > '1970-01-01'", "[2]",
		"select count(distinct rs) * 2 from deal", "[4]",
	)
}

func TestTextIsRankedAsANumberOrAsTextOnlyIfTheQuerySaysWhich(t *testing.T) {
	b := newBoard().post("deal",
		`{"rs":"Rs 1,200","n":"10","sku":"AB12","who":"Ann","v":"1.500"}`, `{"rs":"Rs 900","n":"9","sku":"CD07","who":"Bob 12"}`, `{"rs":"soon","who":"Cy"}`, `{"who":"Di 7"}`, `{"who":"Ed"}`).
		imported("10.csv", "a: 1").imported("9.csv", "a: 1")
	const unordered, rs = "refused: would order as text", "to_number(replace(rs, 'Rs ', ''), '.')"
	b.want(t,
		"select rs from deal order by rs", unordered,
		"select max(data ->> 'n') + 1 from deal", unordered,
		"select rank() over (order by data ->> 'n') from deal", unordered,
		"select count(*) from deal where data ->> 'n' > '100'", unordered,
		"select count(*) from deal where sku > 'AB9'", unordered,
		"select count(*) from deal where data ->> 'n' = 9", "refused: would not compare with a number",
		"select count(*) from deal where sku > n", "refused: would not compare with a number",
		"select * from deal order by 5", "refused: name the column",
		"select * from (select d.* from deal d order by 5 limit 1)", "refused: name the column",
		"select sum(cast(data ->> 'v' as real)) from deal", "refused: to_number",

		"select max("+rs+"), sum("+rs+" * n) from deal where rs like 'Rs%'", "[1200,20100]",
		"select to_number(data ->> 'n') as m from deal where m > 8 order by m", "[9] [10]",
		"select to_number('1.500', ','), to_number('1.234,5'), to_number(2.5), to_number('n/a'), to_number(null)", "[1500,1234.5,2.5,null,null]",
		"select max("+rs+") from deal", `refused: cannot read "soon"`,
		"select to_number('1,200')", "refused: may mean 1200 or 1.200",
		"select to_number('1,5', '.')", "refused: cannot read",
		"select to_number('$5')", "refused: cannot read",
		"select to_number('5', 'x')", "refused: decimal mark",
		"select to_number('99999999999999999999')", "refused: too many digits",
		"select 1 from deal where to_number(data ->> 'n') > '9'", "refused: is text",

		"select min(rs collate nocase) from deal", `["Rs 1,200"]`,
		"select count(*) from deal where rs < 'S'", "[2]",
		"select max(sku), min(who), max(substr(sku, length(sku) - 1)), max(instr(sku, '1') + 1), max(cast(sku as text)) from deal", `["CD07","Ann","12",4,"CD07"]`,
		"select source from passage order by 1", `["10.csv"] ["9.csv"]`,
	)
}

func TestStoredValuesKeepTheirDigits(t *testing.T) {
	newBoard().post("a", `{"v":10000000000000.04,"w":0.1000000000000003,"x":"1234567890123456.78"}`).want(t,
		"select v, sum(v), v + 1, w, sum(w) from a", "[10000000000000.04,10000000000000.04,10000000000001.04,0.1000000000000003,0.1000000000000003]",
		"select sum(x) from a", "refused: too large to be exact",
	)
	newBoard().post("a", `{"v":1.000000000000000001}`, `{"v":2.5}`).want(t,
		"select v from a", `["1.000000000000000001"] [2.5]`,
		"select sum(v) from a", "refused: has more than 17 digits",
		"select count(*) from a where v = 1", "refused: has more than 17 digits",
		"select sum(v) from a where id = 'e2'", "[2.5]",
		"select sum(cast(data ->> 'v' as real)) from a", "[3.5]",
	)
}

func TestASearchCannotOutlastTheLimit(t *testing.T) {
	b := newBoard()
	for _, call := range []string{"instr(a, b)", "replace(a, b, '')", "a like '%' || b", "a glob '*' || b", "trim(a, b)", "unhex(a, b)", "json_patch(a, b)"} {
		b.want(t, "select "+call+" from (select printf('%.*c', 1000000, 'a') a, printf('%.*c', 40000, 'a') || 'b' b)", "refused: could pass the time limit")
	}
	b.want(t,
		`select instr('añb', 'b'), replace(12, 1, ''), 'Ab' like 'a_', 'a%' like 'a!%' escape '!', 'a' glob 'A', trim('xax', 'x'), instr(null, 'a'), replace('a', 'a', '')`,
		`[3,"2",1,1,0,"a",null,""]`,
		"select 'a' like 'a' escape 'xy'", "refused: single character",
		"select length(hex(zeroblob(4000000)))", "refused: too big",
		"select length(printf('%.*c', 4000000, 'a'))", "refused: too big",
	)
}

func BenchmarkSumOf100000Rows(b *testing.B) {
	rows := newBoard()
	for i := range 100_000 {
		rows.imported("a.csv", fmt.Sprintf("id: %07d\ncustomer: c%d\nyear: 2027\namount: 1,234.56\nnote: some words here %d", i, i%977, i))
	}
	for b.Loop() {
		rows.want(b, "select sum(amount) from passage", "[123456000]")
	}
}
