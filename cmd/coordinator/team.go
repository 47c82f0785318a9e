package main

import (
	"bytes"
	"cmp"
	"context"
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
	"github.com/chilpan/chilpan/internal/service/runs"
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
			"which gives editors completion, and cases for coordinator test. Nothing is ever overwritten.",
		Example: "  coordinator init\n  coordinator init --from review essays.yaml",
		Args:    oneText("the file's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			source, ok := configs.Team(from)
			if !ok {
				return bb.ErrInvalid.With("--from takes a built-in team (%s), not %q", builtIn, from)
			}
			file := cmp.Or(strings.Join(args, ""), "team.yaml")
			if err := createNew(file, renameTeam(source, file)); errors.Is(err, fs.ErrExist) {
				return bb.ErrInvalid.With("%s already exists; give another name, as in: coordinator init other.yaml", file)
			} else if err != nil {
				return bb.ErrInvalid.With("cannot write the team file: %v", err)
			}
			schema := filepath.Join(filepath.Dir(file), schemaFile)
			if err := writeSchema(schema); err != nil {
				return err
			}
			cases, err := writeCases(from, file)
			if err != nil {
				return err
			}
			if err := a.print(map[string]string{"file": file, "schema": schema, "cases": cases}, "wrote %s", file); err != nil {
				return err
			}
			flag, path := "--docs", "FOLDER"
			if t, err := team.Parse(file, source); err == nil && contract.WokenBy(t.Rules(), bb.KindItem) {
				flag, path = "--each", "PATH"
			}
			cli.Note("Edit it, set OPENAI_API_KEY or OPENAI_BASE_URL, and then:\n  %s\n  %s\n  %s",
				a.CommandLine("coordinator", "check", file), a.CommandLine("coordinator", "test", cases),
				a.CommandLine("coordinator", "run", "--team", file, flag, path, "Your goal"))
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "starter", "the built-in `team` to copy: "+builtIn)
	return cmd
}

var nameLine = regexp.MustCompile(`(?m)^name: .*`)

// renameTeam names a copy of a built-in team after its file, so that agents of the
// original do not take its tasks. It also adds the line that points editors at the schema.
func renameTeam(source []byte, file string) []byte {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if bb.CheckName("team", name) != nil || strings.EqualFold(name, "null") { // YAML reads null as no name
		name = "team"
	}
	source = nameLine.ReplaceAllLiteral(source, []byte("name: "+name))
	return fmt.Appendf(nil, "# yaml-language-server: $schema=./%s\n%s", schemaFile, source)
}

// writeSchema keeps an existing file, since other teams may use it.
func writeSchema(path string) error {
	err := createNew(path, configs.Schema())
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if old, _ := os.ReadFile(path); !bytes.Equal(old, configs.Schema()) {
		cli.Note("%s differs from this version's, and was kept. If you remove it, the next init writes it anew.", path)
	}
	return nil
}

var teamLine = regexp.MustCompile(`(?m)^team: .*`)

// writeCases writes the cases of a built-in team beside its copy, and returns their path. It keeps an existing file.
func writeCases(from, teamFile string) (string, error) {
	path := strings.TrimSuffix(teamFile, filepath.Ext(teamFile)) + ".test.yaml"
	source, _ := configs.Cases(from)
	err := createNew(path, teamLine.ReplaceAllLiteral(source, fmt.Appendf(nil, "team: %q", filepath.Base(teamFile))))
	if errors.Is(err, fs.ErrExist) {
		cli.Note("%s already exists, and was kept.", path)
		return path, nil
	}
	return path, err
}

// createNew writes a file that must not exist yet.
func createNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (a *app) attach() *cobra.Command {
	var (
		name, teamName string
		requireScope   bool
	)
	cmd := &cobra.Command{
		Use:     "attach --board B --team T",
		Short:   "Make entries posted to a board start runs of a team",
		Long:    "From now on, an entry posted to the board that wakes one of the team's roles\nstarts a run. Agents work it: start them with agent --team T.",
		Example: "  coordinator attach --board support --team triage.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := bb.CheckName("board", name); err != nil {
				return err
			}
			t, err := team.Load(teamName)
			if err != nil {
				return err
			}
			return a.write(cmd, func(ctx context.Context, board *bb.Client) error {
				var require *bool
				if cmd.Flags().Changed("require-scope") {
					require = &requireScope
				}
				b, err := runs.Attach(ctx, board, name, t.Rules(), require)
				if err != nil {
					return err
				}
				breaks, err := runs.Breaks(ctx, board, t)
				if len(breaks) > 0 {
					cli.Note("This team file cannot finish every open run, and one that is left open holds up its scope. See: %s", a.CommandLine("coordinator", "check", teamName))
				} else if err != nil {
					return err
				}
				if b.RequireScope {
					return a.print(b, "team %s is attached to board %s, which requires a scope", b.Team, b.Name)
				}
				return a.print(b, "team %s is attached to board %s", b.Team, b.Name)
			})
		},
	}
	cmd.Flags().StringVar(&name, "board", "", "the board, which is made if it is new")
	cmd.Flags().StringVar(&teamName, "team", "", "a team file, or the name of a built-in team")
	cmd.Flags().BoolVar(&requireScope, "require-scope", false, "refuse an entry that has no scope, until --require-scope=false")
	requireFlags(cmd, "board", "team")
	return cmd
}
