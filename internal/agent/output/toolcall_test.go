package output

import (
	"strings"
	"testing"
)

var someTools = []string{"price", "board_search", "email"}

// backticks lets a raw string hold them, written as ´.
func backticks(text string) string { return strings.ReplaceAll(text, "´", "`") }

func TestCallsWrittenAsText(t *testing.T) {
	replies := []string{
		`<tool_call>{"name": "other"}</tool_call>`,
		"Let me see.\n <function=other>{}</function>",
		`<|python_tag|>other.call()`,
		`[TOOL_CALLS]other[ARGS]{}`,
		"<function_calls>\n<invoke name=\"other\">",
		`I'll check. <invoke name="price"><parameter name="sku">A1</parameter></invoke>`,
		"´´´xml\n<invoke name=\"price\"></invoke>\n´´´",
		`{"name": "price", "arguments": {"sku": "A1`,
		`{'name': 'price', 'arguments': {'sku': 'A1'}}`,
		`Use {braces} and 5" nails. {"name": "price", "arguments": {}}`,
		"´´´json\n{\"name\": \"price\", \"arguments\": {}}",
		`´{"name": "price", "arguments": {}}´`,
		`price(sku="A1")`,
		`{"a": oops} {"args": {}, "tool": "price"}`,
		`{"tool_calls": [{"function": {"name": "price", "arguments": {"sku": "A`,
		"Action: price\nObservation: 3",
		"Action: Price\nObservation: 3",
		"Action: call price with A1\nObservation: 3",
		"Thought: look.\nAction: look up A1\nObservation: 3\nFinal Answer: 3",
		`price {"sku":"A1"}`,
		`to=functions.price {"sku":"A1"}`,
		"Tool call: price(sku=A1)\nTool result: 3\nIt is 3.",
		`Action: price {"sku": "A1"}`,
		"I'll check.\nfunctions.price({\"sku\": \"A (1)\"})\nOne moment.",
		"´´´python\nprice(\n  sku=\"A1\",\n)\nboard_search(\"a :)\")\n´´´",
		`[price(sku="A1")]`,
		`´price()´`,
		"Thought: I need it.\nAction: price\nAction Input: {\"sku\": \"A1\"}",
		"Action: price\r\nAction Input: A1\r\nObservation: 3\r\nFinal Answer: 3",
		"**Action:** ´board_search´\n**Action Input:** ´{}´",
		"1. **Action**: price\n2. **Action Input**: A1",
		"Thought 1: look.\nAction 1: price[A1]\nObservation 1: 3",
		`Thought: look Action: price Action Input: {"sku": "A1"} Observation: 3 Final Answer: 3`,
		"Action: web_search\nAction Input: nails\nObservation: 3",
		"´´´\nAction: price\nAction Input: A1\n´´´",
	}
	for _, call := range []string{
		`{"name": "price", "arguments": {"sku": "A1"}}`,
		"{\n  \"arguments\": {\n    \"sku\": \"}´\"\n  },\n  \"name\": \"price\"\n}",
		`{"name": "functions.price", "parameters": {}}`,
		`{"name": "price", "args": ["A1"]}`,
		`{"tool": "price", "input": "A1"}`,
		`{"function": {"name": "price", "arguments": "{\"sku\": \"A1\"}"}}`,
		`{"action": "price", "action_input": "A1"}`,
		`{"tool_calls": [{"type": "function", "function": {"name": "price", "arguments": {}}}]}`,
		`{"type": "tool_use", "id": "t1", "name": "price", "input": {}}`,
		`[{"name": "other", "arguments": {}}, {"name": "price", "arguments": {}}]`,
	} {
		replies = append(replies, call, "´´´json\n"+call+"\n´´´", "I'll look that up. "+call, call+" One moment.", "Next:\n´´´\n"+call+"\n´´´\nOne moment.")
	}
	for _, reply := range replies {
		if !WrittenCall(backticks(reply), someTools) {
			t.Errorf("taken for an answer: %s", backticks(reply))
		}
	}
}

func TestAnswersThatResembleCalls(t *testing.T) {
	for _, reply := range []string{
		"",
		`{"name": "price", "stock": 3}`,
		`[{"name": "price"}, {"input": {}}]`,
		`{"name": "resnet", "parameters": {"depth": 50}, "accuracy": 0.76}`,
		`{"name": "debate", "arguments": ["for", "against"]}`,
		`{"sku": "A1", "price": {"amount": 3}}`,
		`{"product": {"price": {"amount": 3}}}`,
		`{"price": 3}`,
		`{"price": {"amount": 3, "currency": "EUR"}}`,
		`{"name": "resnet", "parameters": {"depth": 50}}`,
		`{"tool": "price", "result": 3}`,
		`{"name": "email", "input": "text"}`,
		`{"name": "price", "description": "Looks up a price.", "parameters": {"type": "object"}}`,
		`<tool name="price">Looks up a price.</tool>`,
		"Priority: high\nAction: email",
		"Its signature is\nprice(sku)",
		"ReAct has three labels.\nAction: the tool to call\nAction Input: its arguments\nObservation: its result",
		`{"tool": "hammer", "action": "email"}`,
		`A request looks like {"name": "other", "arguments": {}}.`,
		"I used the price tool, and price(A1) gave 3.",
		"price(A1) is 3 (before tax)",
		`I sent ´{"name": "price", "arguments": {}}´ and then ´price("A1")´.`,
		`´price("A1")´ gave 3.`,
		"´<tool_call>´ starts a call, as does ´<invoke name=\"price\">´.",
		"The format is:\n´´´\n<tool_call>\n´´´",
		"Action: email Bob\nObservation: sales fell",
		"**Observation:** sales fell\n**Action:** restart\n**Observation:** it held",
		"Recommended action: email",
		"Recommended action: restart the pod.\nKey observation: it leaks.\nFinal answer: restart.",
		"- Action: run the price list\n- Observation: all 12 are right",
		"The last call was:\nprice {}\nand it gave 3.",
		"´´´go\nPrice(\"A1\")\n´´´",
		`SOURCE: [e3] [1.00] | tool_result price {"sku":"A1"} | 3`,
		"Transaction: price(s) fell on Monday.",
		"Transaction: price[e3] of 40 euros.",
		`I called price {"sku":"A1"} and it gave 3.`,
		"´´´python\nimport shop\nprice(\"A1\")\n´´´",
		"´´´\nconnect()\nprice(\"A1\")\n´´´",
		"´´´js\nsend({\"name\": \"price\", \"arguments\": {}})\n´´´",
		`{"entries":[{"text":"3","data":{"name":"price","arguments":{}}}],"cannot":null}`,
		`{"cannot":null,"entries":[{"text":"a ´ Action: price Action Input: x Observation: 3"},{"text":"´","data":{"tool":"price"}}]}`,
		"´´´json\n" + `{"entries":[{"text":"<invoke name=\"price\"> ´´´\nprice()\n´´´","data":{"tool":"price"}}]}` + "\n´´´",
	} {
		if WrittenCall(backticks(reply), someTools) {
			t.Errorf("taken for a call: %s", backticks(reply))
		}
	}
}
