package office

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// maxChartCells bounds the tables made of a file's charts, whose series may have no point in common.
const maxChartCells = 1_000_000

var errLargeCharts = fmt.Errorf("has charts of more than %d values; split it into several files", maxChartCells)

// A series is one line or set of bars of a chart. Its texts are by the index of their point.
type series struct {
	name               string
	categories, values map[int]string
}

// chart reads the copy of its data that a chart keeps, as a table with a column for each series.
func (d *drawing) chart(space *node) {
	chart := space.child("chart")
	if title := d.titleOf(chart); title != "" {
		d.body = append(d.body, d.part(title))
	}
	plot := chart.child("plotArea")
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if space.on("date1904") {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	var all []series
	for n := range plot.all("ser") {
		all = append(all, series{
			name:       cmp.Or(n.child("tx").find("v").innerText(), "Series "+strconv.Itoa(len(all)+1)),
			categories: d.points(cmp.Or(n.child("cat"), n.child("xVal")), epoch),
			values:     d.points(cmp.Or(n.child("val"), n.child("yVal")), epoch),
		})
	}
	if !slices.ContainsFunc(all, func(one series) bool { return len(one.values) > 0 }) {
		d.charts.add(d.position)
		d.hasPicture = true
		return
	}
	across := cmp.Or(plot.child("catAx"), plot.child("dateAx"), plot.child("valAx"))
	for axis := range plot.all("valAx") { // its title often gives the unit
		if title := d.titleOf(axis); title != "" && axis != across {
			d.body = append(d.body, d.part(title))
		}
	}
	corner := d.titleOf(across)
	for len(all) > 0 && d.spend(corner) {
		n := 1 // the series that share their categories share a table
		for n < len(all) && maps.Equal(all[n].categories, all[0].categories) {
			n++
		}
		d.body = append(d.body, content.Part{Table: d.chartTable(corner, all[:n])})
		all = all[n:]
	}
}

func (d *drawing) titleOf(n *node) string {
	var words []string
	for _, part := range d.text(n.child("title", "tx", "rich"), outline{}) {
		words = append(words, strings.Fields(part.Text)...)
	}
	return cmp.Or(strings.Join(words, " "), n.child("title", "tx").find("v").innerText())
}

func (d *drawing) chartTable(corner string, columns []series) []content.Row {
	header := content.Row{Cells: []content.Cell{{Text: corner}}, Header: true, First: d.position, Last: d.position}
	indexes := map[int]bool{}
	for _, column := range columns {
		header.Cells = append(header.Cells, content.Cell{Text: column.name})
		for i := range column.values {
			indexes[i] = true
		}
	}
	if d.chartCells += len(indexes) * len(columns); d.chartCells > maxChartCells {
		d.fail(errLargeCharts)
		return nil
	}
	rows := []content.Row{header}
	for _, i := range slices.Sorted(maps.Keys(indexes)) {
		row := content.Row{Cells: []content.Cell{{Text: cmp.Or(columns[0].categories[i], strconv.Itoa(i+1))}}, First: d.position, Last: d.position}
		for _, column := range columns {
			row.Cells = append(row.Cells, content.Cell{Text: column.values[i]})
		}
		rows = append(rows, row)
	}
	return rows
}

// points returns the categories or the values of a series.
func (d *drawing) points(data *node, epoch time.Time) map[int]string {
	levels := slices.Collect(data.all("lvl"))
	if levels == nil {
		levels = []*node{data}
	}
	texts, format := map[int]string{}, numberFormat(data.find("formatCode").innerText(), epoch)
	for point := range levels[0].all("pt") {
		texts[integer(point.attr("idx"), 0)] = format(point.child("v").innerText())
	}
	indexes := slices.Sorted(maps.Keys(texts))
	for _, level := range levels[1:min(len(levels), listLevels)] { // an outer category is given only at its first point
		groups, group := map[int]string{}, ""
		for point := range level.all("pt") {
			groups[integer(point.attr("idx"), 0)] = point.child("v").innerText()
		}
		for _, i := range indexes {
			if group = cmp.Or(groups[i], group); d.spend(group) {
				texts[i] = group + " " + texts[i]
			}
		}
	}
	return texts
}

// literals are the parts of a number format that do not act on the number.
var literals = lazyregexp.New(`"[^"]*"|\[[^\]]*\]|[\\_*].`)

// numberFormat follows a format only where the stored number would mislead: in dates, times
// and percentages.
func numberFormat(code string, epoch time.Time) func(string) string {
	code = strings.ToLower(literals.ReplaceAllString(code, ""))
	var layouts []string
	if strings.ContainsAny(code, "dy") || strings.Contains(code, "mmm") {
		layouts = append(layouts, time.DateOnly)
	}
	if strings.Contains(code, "h") {
		layouts = append(layouts, "15:04")
	}
	isPercentage := strings.Contains(code, "%")
	return func(text string) string {
		const lastDay, secondsADay = 2958465, 24 * 60 * 60
		n, err := strconv.ParseFloat(text, 64)
		switch {
		case err != nil || code == "":
			return text
		case isPercentage:
			return plainNumber(100*n) + "%"
		case layouts != nil && n >= 0 && n <= lastDay:
			return time.Unix(epoch.Unix()+int64(math.Round(n*secondsADay)), 0).UTC().Format(strings.Join(layouts, " "))
		}
		return plainNumber(n)
	}
}

// plainNumber keeps the 15 digits that Office shows, so that 4.4000000000000004 is 4.4.
func plainNumber(n float64) string { return strconv.FormatFloat(n, 'g', 15, 64) }
