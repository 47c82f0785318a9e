// Package configs holds the built-in teams, their test cases and the team file's JSON Schema.
package configs

import (
	"embed"
	"strings"
)

//go:embed teams/*.yaml
var teams embed.FS

//go:embed cases/*.test.yaml
var cases embed.FS

//go:embed team.schema.json
var schema string

// Team returns the file of a built-in team, and whether there is one of that name.
func Team(name string) ([]byte, bool) {
	source, err := teams.ReadFile("teams/" + name + ".yaml")
	return source, err == nil
}

// Cases returns the case file of a built-in team, for coordinator test, and whether there is one.
func Cases(name string) ([]byte, bool) {
	source, err := cases.ReadFile("cases/" + name + ".test.yaml")
	return source, err == nil
}

// Teams returns the names of the built-in teams, sorted.
func Teams() []string {
	files, _ := teams.ReadDir("teams") // embedded, so it is there
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// Schema returns the JSON Schema of a team file, for editors.
func Schema() []byte { return []byte(schema) }
