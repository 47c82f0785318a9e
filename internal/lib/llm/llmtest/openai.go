package llmtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// This file holds what chat completions and Responses share.

// openAIRequest holds the fields that chat completions and Responses share.
type openAIRequest struct {
	Model        string
	Stream       bool
	Temperature  *float64
	CacheOptions struct{ Mode string } `json:"prompt_cache_options"`
}

type schemaFormat struct {
	Name   string
	Schema json.RawMessage
	Strict bool
}

// A function is a tool as both of OpenAI's APIs describe it.
type function struct {
	Name, Description string
	Parameters        json.RawMessage
	Strict            bool
}

func (x *exchange) openAIError(e apiError) any {
	kind, status := "invalid_request_error", "INVALID_ARGUMENT"
	switch {
	case e.status >= http.StatusInternalServerError:
		kind, status = "server_error", "UNAVAILABLE"
	case e.status == http.StatusTooManyRequests:
		kind, status = "requests", "RESOURCE_EXHAUSTED"
	}
	switch {
	case !x.server.simulated && x.API == "chat":
		return errorBody(e.message)
	case x.server.model.Service == "google":
		return []object{{"error": object{"code": e.status, "message": e.message, "status": status}}}
	}
	return object{"error": object{"message": e.message, "type": kind, "param": orNull(e.param), "code": orNull(e.code)}}
}

// checkBearer accepts any key, also in Azure's header.
func (x *exchange) checkBearer() {
	if !strings.HasPrefix(x.Header.Get("Authorization"), "Bearer ") && x.Header.Get("Api-Key") == "" {
		x.refuseWith(apiError{status: http.StatusUnauthorized, message: "Missing bearer or basic authentication in header"})
	}
}

// checkOpenAI sets the effort, which the API calls param, and checks the fields that both APIs have.
func (x *exchange) checkOpenAI(r openAIRequest, fields, param, effort string) {
	if name := x.unknownField(fields); name != "" {
		x.refuse(name, "unknown_parameter", "Unknown parameter: '%s'.", name)
	}
	if !x.setEffort(effort) {
		x.refuse(param, "unsupported_value", "Unsupported value: '%s' does not support '%s' with this model. Supported values are: %s.", param, effort, x.server.model.efforts(", and "))
	}
	switch t := r.Temperature; {
	case r.Model == "":
		x.refuseMissing("model")
	case t == nil || *t == 1 || x.Effort == "none" || !x.server.simulated:
	case x.API == "chat":
		x.refuse("temperature", "unsupported_value", "Unsupported value: 'temperature' does not support %v with this model. Only the default (1) value is supported.", *t)
	default:
		x.refuse("temperature", "", "Unsupported parameter: 'temperature' is not supported with this model.")
	}
}

func (x *exchange) refuseMissing(param string) {
	x.refuse(param, "missing_required_parameter", "Missing required parameter: '%s'.", param)
}

func (x *exchange) addRole(path, role string) {
	switch role {
	case "developer":
		role = "system"
	case "system", "user", "assistant":
	default:
		x.refuse(path+".role", "invalid_value", "Invalid value: '%s'. Supported values are: 'assistant', 'system', 'developer', and 'user'.", role)
	}
	x.addMessage(role)
}

// addParts adds content whose parts must be of the given type.
func (x *exchange) addParts(path string, c content, kind string) {
	for i, p := range c {
		if !p.plain && p.Type != kind {
			x.refuse(fmt.Sprintf("%s[%d]", path, i), "invalid_value", "Invalid value: '%s'. Supported values are: '%s'.", p.Type, kind)
		}
		x.addText(p)
		if p.Breakpoint != nil {
			if x.mark(); p.Breakpoint.Mode != "explicit" {
				x.refuseMissing(fmt.Sprintf("%s[%d].prompt_cache_breakpoint.mode", path, i))
			}
		}
	}
}

func (x *exchange) addFunction(f function) {
	if f.Name == "" {
		x.refuseMissing(fmt.Sprintf("tools[%d].name", len(x.Tools)))
	}
	if fault := schemaFault(f.Parameters, notStrict); f.Strict && fault != "" {
		x.refuse("tools", "invalid_function_parameters", "Invalid schema for function '%s': %s", f.Name, fault)
	}
	x.addTool(llm.Tool{Name: f.Name, Description: f.Description, Schema: f.Parameters})
}

func (x *exchange) checkFormat(param string, f schemaFormat) {
	if f.Name == "" {
		x.refuseMissing(param + ".name")
	}
	if fault := schemaFault(f.Schema, notStrict); f.Strict && fault != "" {
		x.refuse(param, "invalid_json_schema", "Invalid schema for response_format '%s': %s", f.Name, fault)
	}
}

func notStrict(node object) string {
	if node["type"] == "object" && node["additionalProperties"] != false {
		return "'additionalProperties' is required to be supplied and to be false."
	}
	properties, _ := node["properties"].(object)
	if required, _ := node["required"].([]any); len(required) != len(properties) {
		return "'required' is required to be supplied and to be an array including every key in properties."
	}
	return ""
}

func mentionsJSON(messages []llm.Message) bool {
	return slices.ContainsFunc(messages, func(m llm.Message) bool { return strings.Contains(strings.ToLower(m.Content), "json") })
}

// orNull returns nil for an empty string, which JSON then shows as null.
func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
