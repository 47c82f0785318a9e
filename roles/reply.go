package roles

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// maxListedIDs keeps a schema within the number of enum values that providers allow.
const maxListedIDs = 250

// structured reports whether the role needs more from a reply than one text.
func (w writes) structured() bool { return w.many > 0 || w.schema != nil || w.confidence || w.keyed }

// replySchema asks for the fields that the role needs and no others. It is put
// together as text, since a model writes the keys in the order that they stand.
// Listing the ids keeps a server that enforces schemas from inventing one.
func (w writes) replySchema(citable []bb.EntryID) json.RawMessage {
	fields := [][2]string{{"text", `{"type":"string"}`}}
	if w.keyed {
		fields = append(fields, [2]string{"key", `{"type":"string"}`})
	}
	if w.schema != nil {
		fields = append(fields, [2]string{"data", string(w.schema)})
	}
	if w.cite {
		id := `{"type":"string"}`
		if list, _ := json.Marshal(citable); len(citable) > 0 && len(citable) <= maxListedIDs {
			id = fmt.Sprintf(`{"type":"string","enum":%s}`, list)
		}
		fields = append(fields, [2]string{"cites", fmt.Sprintf(`{"type":"array","items":%s,"minItems":1}`, id)})
	}
	if w.confidence {
		fields = append(fields, [2]string{"confidence", `{"type":"number"}`})
	}
	schema := object(
		[2]string{"entries", fmt.Sprintf(`{"type":"array","items":%s,"maxItems":%d}`, object(fields...), max(w.many, 1))},
		[2]string{"cannot", `{"type":["string","null"]}`},
	)
	// References in the role's schema start at the root, which is now ours.
	var own map[string]json.RawMessage
	_ = json.Unmarshal(w.schema, &own) // none, or true, has no definitions
	for _, key := range []string{"$defs", "definitions"} {
		if defs := own[key]; defs != nil {
			schema = fmt.Sprintf(`%s,%q:%s}`, strings.TrimSuffix(schema, "}"), key, defs)
		}
	}
	return json.RawMessage(schema)
}

// object is the schema of an object with exactly these fields.
func object(fields ...[2]string) string {
	var names, properties []string
	for _, field := range fields {
		names = append(names, `"`+field[0]+`"`)
		properties = append(properties, `"`+field[0]+`":`+field[1])
	}
	return fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(properties, ","), strings.Join(names, ","))
}

// parse reads a model's reply. Its errors are for the model to act on.
func (w writes) parse(reply string) (bb.Outcome, error) {
	text := llm.Prose(reply)
	if reason, escalates := strings.CutPrefix(text, "CANNOT:"); escalates {
		if reason = strings.TrimSpace(reason); reason == "" {
			return bb.Outcome{}, errors.New("CANNOT: must be followed by the reason")
		}
		return bb.Outcome{Cannot: reason}, nil
	}
	if !w.structured() {
		return bb.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: text}}}}, nil
	}

	var parsed struct {
		Entries []struct {
			Text       string          `json:"text"`
			Key        string          `json:"key"`
			Data       json.RawMessage `json:"data"`
			Cites      []string        `json:"cites"`
			Confidence *float64        `json:"confidence"`
		} `json:"entries"`
		Cannot string `json:"cannot"`
	}
	if err := decodeReply(reply, &parsed); err != nil {
		return bb.Outcome{}, err
	}
	cannot := strings.TrimSpace(parsed.Cannot)
	switch n := len(parsed.Entries); {
	case n == 0 && cannot != "":
		return bb.Outcome{Cannot: cannot}, nil
	case parsed.Entries == nil:
		return bb.Outcome{}, errors.New(`it has no "entries" list`)
	case w.many == 0 && n != 1:
		return bb.Outcome{}, fmt.Errorf("it has %d entries, and must have exactly one", n)
	}
	var outcome bb.Outcome
	for _, p := range parsed.Entries {
		e := bb.Entry{Text: strings.TrimSpace(p.Text), Confidence: p.Confidence}
		if w.schema != nil {
			e.Data = p.Data
		}
		if w.keyed {
			e.Key = strings.TrimSpace(p.Key)
		}
		for _, cite := range p.Cites {
			var id bb.EntryID
			if id.UnmarshalText([]byte(strings.Trim(cite, "[] "))) != nil {
				return bb.Outcome{}, fmt.Errorf(`%.40q in "cites" is not the id of a source`, cite)
			}
			e.Cites = append(e.Cites, id)
		}
		outcome.Entries = append(outcome.Entries, bb.Write{Entry: e})
	}
	return outcome, nil
}

// decodeReply finds the JSON in a reply, and words a wrong type as JSON would.
func decodeReply(reply string, into any) error {
	data, err := llm.JSON(reply)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("it is a JSON %s, and must be an object", wrong.Value)
		}
		return fmt.Errorf("%q must not be a JSON %s", wrong.Field, wrong.Value)
	}
	return err
}
