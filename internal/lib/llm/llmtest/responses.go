package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

var responsesAPI = api{
	name: "responses", read: (*exchange).readResponses, body: (*exchange).responsesBody, stream: (*exchange).streamResponses, errorBody: (*exchange).openAIError,
	orphaned:   "No tool call found for function call output with call_id {id}.",
	unanswered: "No tool output found for function call {id}.",
}

const responsesFields = `model input instructions max_output_tokens max_tool_calls temperature top_p top_logprobs stream
	stream_options store background background_options include reasoning text tools tool_choice parallel_tool_calls
	previous_response_id conversation context_management truncation metadata moderation prompt service_tier user
	safety_identifier access_programs image prompt_cache_key prompt_cache_options prompt_cache_retention`

type inputItem struct {
	Type, ID, Role, Name, Arguments string
	CallID                          string `json:"call_id"`
	Content, Output                 content
	Summary                         []part
	Encrypted                       string `json:"encrypted_content"`
}

type input []inputItem

func (in *input) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]inputItem)(in))
	}
	*in = input{{Role: "user"}}
	return json.Unmarshal(data, &(*in)[0].Content)
}

func (x *exchange) readResponses() error {
	var r struct {
		openAIRequest
		Instructions string
		Input        input
		Tools        []function
		Store        *bool
		MaxTokens    *int `json:"max_output_tokens"`
		Reasoning    struct{ Effort string }
		Text         struct {
			Format struct {
				Type string
				schemaFormat
			}
		}
	}
	if err := json.Unmarshal(x.Body, &r); err != nil {
		return err
	}
	x.Model, x.Stream, x.Schema = r.Model, r.Stream, r.Text.Format.Schema
	x.checkBearer()
	x.checkOpenAI(r.openAIRequest, responsesFields, "reasoning.effort", r.Reasoning.Effort)
	if r.Store == nil || *r.Store { // The real service would keep the conversation, which no client here may ask for.
		x.refuse("store", "", "Store must be set to false")
	}
	if r.MaxTokens != nil {
		if x.MaxTokens = *r.MaxTokens; x.MaxTokens < 16 {
			x.refuse("max_output_tokens", "integer_below_min_value", "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got %d instead.", x.MaxTokens)
		}
	}
	for _, tool := range r.Tools {
		x.addFunction(tool)
	}
	if r.Instructions != "" {
		x.addMessage("system")
		x.addText(part{Text: r.Instructions})
	}
	first := len(x.Messages)
	x.readInput(r.Input)
	if r.CacheOptions.Mode != "explicit" {
		x.mark()
	}
	switch format := r.Text.Format; {
	case len(r.Input) == 0:
		x.refuseMissing("input")
	case format.Type == "json_schema":
		x.checkFormat("text.format", format.schemaFormat)
	case format.Type == "json_object" && !mentionsJSON(x.Messages[first:]):
		x.refuse("input", "", "Response input messages must contain the word 'json' in some form to use 'text.format' of type 'json_object'.")
	}
	return nil
}

// readInput makes one assistant message of a turn's text and the calls after it.
func (x *exchange) readInput(items input) {
	state := "" // that of the reasoning item of this turn
	for i, item := range items {
		path := fmt.Sprintf("input[%d]", i)
		switch item.Type {
		case "message", "":
			x.addRole(path, item.Role)
			if item.Content == nil {
				x.refuseMissing(path + ".content")
			}
			if item.Role == "assistant" {
				x.addParts(path+".content", item.Content, "output_text")
			} else {
				x.addParts(path+".content", item.Content, "input_text")
				state = ""
			}
		case "reasoning":
			switch state = strings.TrimPrefix(item.ID, "rs_"); {
			case item.Summary == nil:
				x.refuseMissing(path + ".summary")
			case item.Encrypted == "":
				x.refuse("input", "", "Item with id '%s' not found. Items are not persisted when `store` is set to false. Try again with `store` set to true, or remove this item from your input.", item.ID)
			case item.Encrypted != encrypt(state):
				x.refuse("", "invalid_encrypted_content", "The encrypted content for item %s could not be verified.", item.ID)
			}
		case "function_call":
			x.extend("assistant")
			x.addCall(llm.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
			if item.CallID == "" {
				x.refuseMissing(path + ".call_id")
			} else if x.lacksState(state) {
				x.refuse("input", "", "Item '%s' of type 'function_call' was provided without its required 'reasoning' item: 'rs_%s'.", cmp.Or(item.ID, item.CallID), stateOf(x.last().ToolCalls))
			}
		case "function_call_output":
			if item.Output == nil {
				x.refuseMissing(path + ".output")
			}
			x.addResult(item.CallID)
			x.addParts(path+".output", item.Output, "input_text")
			state = ""
		default:
			x.refuse(path, "invalid_value", "Invalid value: '%s'. Supported values are: 'function_call', 'function_call_output', 'message', and 'reasoning'.", item.Type)
		}
	}
}

func encrypt(state string) string { return "gAAAAA" + digest(state) }

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}, "logprobs": []object{}}
}

func (x *exchange) responsesBody(out output) object {
	status, details := "completed", object(nil)
	if out.Finish == "length" {
		status, details = "incomplete", object{"reason": "max_output_tokens"}
	} else if out.Finish != "stop" && out.Finish != "tool_calls" {
		status, details = "incomplete", object{"reason": out.Finish}
	}
	items := []object{}
	if out.state != "" {
		items = append(items, object{"type": "reasoning", "id": "rs_" + out.state, "summary": []object{}, "encrypted_content": encrypt(out.state)})
	}
	if out.Text != "" {
		items = append(items, object{"type": "message", "id": "msg_" + digest(out.Text), "status": status, "role": "assistant", "content": []object{outputText(out.Text)}})
	}
	for _, call := range out.ToolCalls {
		items = append(items, object{"type": "function_call", "id": "fc_" + digest(call.ID), "status": status, "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	body := object{
		"id": "resp_llmtest", "object": "response", "created_at": created, "model": x.Model, "status": status, "output": items,
		"incomplete_details": details, "error": nil, "reasoning": object{"effort": x.Effort}, "store": false, "usage": nil,
		"access_programs": nil, "instructions": nil, "metadata": object{}, "temperature": 1, "top_p": 1,
		"tools": []object{}, "tool_choice": "auto", "parallel_tool_calls": true,
	}
	if !out.NoUsage {
		body["usage"] = object{
			"input_tokens": out.Prompt, "input_tokens_details": object{"cached_tokens": out.Cached, "cache_write_tokens": out.Written},
			"output_tokens": out.Completion, "output_tokens_details": object{"reasoning_tokens": out.Reasoning},
			"total_tokens": out.Prompt + out.Completion,
		}
	}
	return body
}

func (x *exchange) streamResponses(out output, send func(string, any)) {
	sequence := 0
	emit := func(name string, fields object) {
		send("response."+name, with(fields, object{"type": "response." + name, "sequence_number": sequence}))
		sequence++
	}
	final := x.responsesBody(out)
	started := with(final, object{"status": "in_progress", "output": []object{}, "incomplete_details": nil, "usage": nil})
	emit("created", object{"response": started})
	emit("in_progress", object{"response": started})
	for i, item := range final["output"].([]object) {
		added := func(unfinished object) {
			emit("output_item.added", object{"output_index": i, "item": with(item, unfinished)})
		}
		at := object{"output_index": i, "item_id": item["id"]}
		switch item["type"] {
		case "reasoning":
			added(object{"encrypted_content": "gAAAAA"}) // Only the finished item has all of it.
		case "message":
			added(object{"status": "in_progress", "content": []object{}})
			at["content_index"] = 0
			emit("content_part.added", with(at, object{"part": outputText("")}))
			for line := range strings.Lines(out.Text) {
				emit("output_text.delta", with(at, object{"delta": line, "logprobs": []object{}}))
			}
			emit("output_text.done", with(at, object{"text": out.Text, "logprobs": []object{}}))
			emit("content_part.done", with(at, object{"part": outputText(out.Text)}))
		case "function_call":
			added(object{"status": "in_progress", "arguments": ""})
			for _, half := range halves(item["arguments"].(string)) {
				emit("function_call_arguments.delta", with(at, object{"delta": half}))
			}
			emit("function_call_arguments.done", with(at, object{"arguments": item["arguments"]}))
		}
		emit("output_item.done", object{"output_index": i, "item": item})
	}
	emit(final["status"].(string), object{"response": final})
}
