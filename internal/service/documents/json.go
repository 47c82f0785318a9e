package documents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
)

// readJSON makes a row of each element of an array, and passages of any other value.
// Both are "path: value" lines, so that strings are unescaped and a deeply nested
// value keeps its context.
func readJSON(_ context.Context, in input) (document, error) {
	text := string(jsonc.ToJSON([]byte(in.content))) // blanks comments and trailing commas, so every line keeps its number
	lines := lineCounter{text: text}
	if !json.Valid([]byte(text)) {
		err := json.Unmarshal([]byte(text), new(any))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d is not valid JSON: %w", lines.at(max(int(syntax.Offset)-1, 0)), err)
		}
		return document{}, err
	}
	values := jsonDecoder(text)
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		return jsonRows(values)
	}
	var x extractedText
	err := flatten(values, "", func(path, value string) error {
		if path != "" {
			value = path + ": " + value
		}
		line := lines.at(int(values.InputOffset()))
		return x.add(value, 0, line, line)
	})
	return x.document(""), err
}

func jsonDecoder(text string) *json.Decoder {
	values := json.NewDecoder(strings.NewReader(text))
	values.UseNumber()
	return values
}

func jsonRows(values *json.Decoder) (document, error) {
	d := document{unit: blackboard.UnitRow}
	_, err := values.Token()
	for number := 1; err == nil && values.More(); number++ {
		var row string
		if row, err = jsonRow(values); err == nil {
			err = d.addRow(number, row)
		}
	}
	return d, err
}

// jsonRow formats the next value like a table row.
func jsonRow(values *json.Decoder) (string, error) {
	var row strings.Builder
	err := flatten(values, "", func(path, value string) error {
		if strings.TrimSpace(value) != "" && row.Len() <= blackboard.MaxEntryBytes+1 { // past this, addRow rejects it anyway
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
