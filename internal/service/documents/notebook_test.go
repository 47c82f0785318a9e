package documents

import "testing"

const salesNotebook = `{"nbformat": 4, "cells": [
	{"cell_type": "markdown", "source": ["# Sales\n", "By region.\n", "## North"], "attachments": {"a.png": {"image/png": "iVBORw0K"}}},
	{"cell_type": "code", "source": "", "outputs": []},
	{"cell_type": "code", "source": ["# totals\n", "\n", "df"], "outputs": [
		{"output_type": "stream", "text": ["\u001b[1mloaded\u001b[0m\n"]},
		{"output_type": "execute_result", "data": {"text/plain": "a b\n 2", "text/html": "<table><tr><th>a<th>b<tr><td><td>2</table>"}}]},
	{"cell_type": "markdown", "source": "## South\nLess."},
	{"cell_type": "code", "source": "plot()", "outputs": [
		{"output_type": "display_data", "data": {"image/png": "iVBORw0K", "text/plain": ["<Figure>"]}},
		{"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": ["..."]}]}]}`

func TestANotebookIsCitedByCell(t *testing.T) {
	reads(t, "a.ipynb", salesNotebook,
		"a.ipynb cell 1 [Sales] By region.",
		"a.ipynb cell 1 [Sales > North] North",
		"a.ipynb cell 3 [Sales > North] # totals /  / df / Output: / loaded / Output: / | a | b | / |---|---| / | | 2 |",
		"a.ipynb cell 4 [Sales > South] Less.",
		"a.ipynb cell 5 [Sales > South] plot() / Output: / <Figure> / Output: / KeyError: 'x'",
		"the pictures in the output of cell 5")
}

func TestAnOutputIsReadInTheFormThatHasItsContent(t *testing.T) {
	for output, want := range map[string]string{
		`"data": {"text/plain": "<Math object>", "text/latex": "\\frac{1}{2}"}`: `\frac{1}{2}`,
		`"data": {"text/plain": "<JSON object>", "application/json": {"n": 1}}`: `{"n": 1}`,
		`"text": ["10%\r", "50%\r100%\r\n", "done"]`:                            "100% / done",
	} {
		reads(t, "a.ipynb", `{"cells": [{"outputs": [{`+output+`}]}]}`, "a.ipynb cell 1 Output: / "+want)
	}
	reads(t, "a.ipynb", `{"cells": [{"source": "fig", "outputs": [{"data": {"application/vnd.plotly.v1+json": {}}}]}]}`, "a.ipynb cell 1 fig", "the pictures in the output of cell 1")
}

func TestANotebookThatCannotBeReadSaysWhy(t *testing.T) {
	reads(t, "a.ipynb", salesNotebook[:200], "error: is no whole notebook: line 3 is not valid JSON…")
	reads(t, "a.ipynb", `{"nbformat": 3, "worksheets": []}`, `error: has no "cells"…`)
	reads(t, "a.ipynb", `{"cells": []}`, "error: empty")
}
