package teamtest

import (
	"bytes"
	"os"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent/team"
)

// LoadTeam reads a team file, whose path starts at dir, or else a built-in team. The team needs
// no environment variable, and searches by words alone.
func LoadTeam(dir, nameOrPath string) (t *team.Team, err error) {
	path := within(dir, nameOrPath)
	switch source, unread := os.ReadFile(path); {
	case unread == nil:
		t, err = team.Parse(path, withoutUnsetVariables(source))
	case slices.Contains(configs.Teams(), nameOrPath):
		t, err = team.BuiltIn(nameOrPath)
	default:
		t, err = team.Load(path) // for its message
	}
	if err == nil {
		t.Embeddings = nil
	}
	return t, err
}

// placeholders are valid values for the settings that may name a variable. No address among them is contacted.
var placeholders = map[string]string{
	"name": "scripted", "fallback": "scripted", "base_url": "http://model.invalid", "url": "http://tool.invalid", "api_key_env": "NO_KEY",
	"tokenizer": team.DefaultTokenizer, "timeout": "1m", "patience": "1m", "temperature": "0", "reasoning": "none", "reasoning_tokens": "0",
	"provider": "compatible", "api": "chat", "format": "schema", "stream": "true", "api_version": "v1",
	"input": "0", "output": "0", "cached": "0", "cache_write": "0",
}

var requiredVariable = regexp.MustCompile(`\$\{(\w+)\}`)

// withoutUnsetVariables puts a placeholder in each setting of a model or server that needs a variable
// which is not set. It edits the text, so that the lines in messages stay true.
func withoutUnsetVariables(source []byte) []byte {
	var root yaml.Node
	if yaml.Unmarshal(source, &root) != nil {
		return source // the team's own reader says what is wrong
	}
	lines := bytes.SplitAfter(source, []byte("\n"))
	isUnset := func(match []string) bool { return os.Getenv(match[1]) == "" }
	var visit func(n *yaml.Node, key string, inSettings bool)
	visit = func(n *yaml.Node, key string, inSettings bool) {
		placeholder, known := placeholders[key]
		if inSettings && known && n.Line <= len(lines) && slices.ContainsFunc(requiredVariable.FindAllStringSubmatch(n.Value, -1), isUnset) {
			lines[n.Line-1] = bytes.Replace(lines[n.Line-1], []byte(n.Value), []byte(placeholder), 1)
		}
		for i, child := range n.Content {
			if n.Kind == yaml.MappingNode {
				key = n.Content[i-i%2].Value
			}
			visit(child, key, inSettings || key == "model" || key == "embeddings" || key == "mcp")
		}
	}
	visit(&root, "", false)
	return bytes.Join(lines, nil)
}
