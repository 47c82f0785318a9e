package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

const schemaFile = "team.schema.json"

func (a *app) initTeam() *cobra.Command {
	var from string
	builtIn := strings.Join(configs.Teams(), ", ")
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a team file to start from",
		Long: "Write a commented team to FILE (default team.yaml), and beside it " + schemaFile + ",\n" +
			"which gives editors completion. Nothing is ever overwritten.",
		Example: "  coordinator init\n  coordinator init --from review essays.yaml",
		Args:    oneText("the file's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			source, ok := configs.Team(from)
			if !ok {
				return bb.ErrInvalid.With("--from takes a built-in team (%s), not %q", builtIn, from)
			}
			file := cmp.Or(strings.Join(args, ""), "team.yaml")
			if err := create(file, ownCopy(source, file)); errors.Is(err, fs.ErrExist) {
				return bb.ErrInvalid.With("%s already exists; give another name, as in: coordinator init other.yaml", file)
			} else if err != nil {
				return bb.ErrInvalid.With("cannot write the team file: %v", err)
			}
			schema := filepath.Join(filepath.Dir(file), schemaFile)
			if err := placeSchema(schema); err != nil {
				return err
			}
			if err := a.print(map[string]string{"file": file, "schema": schema}, "wrote %s", file); err != nil {
				return err
			}
			flag, path := "--docs", "FOLDER"
			if t, err := team.Parse(file, source); err == nil && contract.TakesItems(t.Rules()) {
				flag, path = "--each", "PATH"
			}
			cli.Note("Edit it, set OPENAI_API_KEY or OPENAI_BASE_URL, and then:\n  %s\n  %s",
				a.CommandLine("coordinator", "check", file),
				a.CommandLine("coordinator", "run", "--team", file, flag, path, "Your goal"))
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "starter", "the built-in `team` to copy: "+builtIn)
	return cmd
}

var nameLine = regexp.MustCompile(`(?m)^name: .*`)

// ownCopy points a built-in team at the schema, and names it after its file, so
// that agents of the original do not take its tasks.
func ownCopy(source []byte, file string) []byte {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if bb.CheckName("team", name) != nil || strings.EqualFold(name, "null") { // which YAML reads as no name
		name = "team"
	}
	source = nameLine.ReplaceAllLiteral(source, []byte("name: "+name))
	return fmt.Appendf(nil, "# yaml-language-server: $schema=./%s\n%s", schemaFile, source)
}

// placeSchema leaves a schema that is already there, since other teams may use it.
func placeSchema(path string) error {
	err := create(path, configs.Schema())
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if old, _ := os.ReadFile(path); !bytes.Equal(old, configs.Schema()) {
		cli.Note("%s differs from this version's, and was kept. If you remove it, the next init writes it anew.", path)
	}
	return nil
}

// create writes a file that must not exist yet.
func create(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
