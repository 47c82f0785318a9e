package documents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// readJSON makes a row of each element of an array, and passages of any other value, or of an array
// that is past the limits for rows. Both are "path: value" lines, so that strings are unescaped and
// a deeply nested value keeps its context.
func readJSON(text string, onRow content.RowFunc) (content.Document, error) {
	data := jsonc.ToJSONInPlace([]byte(text)) // blanks comments and trailing commas, so every line keeps its number
	if err := checkJSON(data); err != nil {
		return content.Document{}, err
	}
	if text = string(data); strings.HasPrefix(strings.TrimSpace(text), "[") {
		if d, err := jsonRows(text, onRow); !errors.Is(err, content.ErrTooManyRows) && !errors.Is(err, content.ErrRowTooLarge) {
			return d, err
		}
	}
	return jsonPassages(text)
}

func checkJSON(data []byte) error {
	if json.Valid(data) {
		return nil
	}
	err := json.Unmarshal(data, new(any))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		lines := lineCounter{text: string(data)}
		return fmt.Errorf("line %d is not valid JSON: %w", lines.at(max(int(syntax.Offset)-1, 0)), err)
	}
	return err
}

// jsonPassages makes one block of all the values on a line of the file, which may be millions.
func jsonPassages(text string) (content.Document, error) {
	var (
		b       content.Builder
		pending strings.Builder
		line    int
	)
	flush := func() {
		b.Add(content.Block{Text: pending.String(), First: line, Last: line})
		pending.Reset()
	}
	b.Start(content.Segment{})
	lines, values := lineCounter{text: text}, jsonDecoder(text)
	err := flatten(values, "", func(path, value string) error {
		if at := lines.at(int(values.InputOffset())); at != line || pending.Len() > maxJSONBlockBytes {
			flush()
			line = at
		}
		if path != "" {
			pending.WriteString(path + ": ")
		}
		pending.WriteString(strings.TrimRight(value, "\n") + "\n")
		return b.Err
	})
	flush()
	return b.Document, cmp.Or(err, b.Err)
}

const maxJSONBlockBytes = 1 << 20

func jsonDecoder(text string) *json.Decoder {
	values := json.NewDecoder(strings.NewReader(text))
	values.UseNumber()
	return values
}

func jsonRows(text string, onRow content.RowFunc) (content.Document, error) {
	b := content.Builder{OnRow: onRow}
	b.Start(content.Segment{Unit: blackboard.UnitRow, Rows: true})
	values := jsonDecoder(text)
	_, err := values.Token()
	for number := 1; err == nil && b.Err == nil && values.More(); number++ {
		var row string
		row, err = jsonRow(values)
		b.Add(content.Block{Text: row, First: number, Last: number})
	}
	return b.Document, cmp.Or(err, b.Err)
}

// jsonRow formats the next value like a table row.
func jsonRow(values *json.Decoder) (string, error) {
	var row strings.Builder
	err := flatten(values, "", func(path, value string) error {
		if strings.TrimSpace(value) != "" && row.Len() <= blackboard.MaxEntryBytes+1 { // past this, it is refused anyway
			row.WriteString(rowtext.Cell{Name: path, Value: value}.String() + "\n")
		}
		return nil
	})
	return strings.TrimSpace(row.String()), err
}

// flatten visits the strings, numbers and booleans of the next value in order.
// Null and "" are passed over, like the empty cells of a table.
func flatten(values *json.Decoder, path string, visit func(path, value string) error) error {
	token, err := values.Token()
	if err != nil || token == nil || token == "" {
		return err
	}
	if text, isString := token.(string); isString {
		token = rowtext.QuoteAmbiguous(text)
	}
	if _, nests := token.(json.Delim); !nests {
		return visit(path, normalize(fmt.Sprint(token)))
	}
	for i := 0; values.More(); i++ {
		step := "[" + strconv.Itoa(i) + "]"
		if token == json.Delim('{') {
			name, err := values.Token()
			if err != nil {
				return err
			}
			step = fmt.Sprint(".", name)
		}
		if len(path)+len(step) > maxPathBytes {
			return fmt.Errorf("the names that lead to a value are longer than %d bytes: %.40s…", maxPathBytes, path+step)
		}
		if err := flatten(values, strings.TrimPrefix(path+step, "."), visit); err != nil {
			return err
		}
	}
	_, err = values.Token()
	return err
}

// maxPathBytes bounds a path, which is repeated for every value beneath it.
const maxPathBytes = 4 << 10
