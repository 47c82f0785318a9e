package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// floors lists the folders of each floor, from the ground up.
var floors = [][]string{
	{"contextview", "configs", "internal/lib"},
	{"blackboard", "internal/board"},
	{"internal/agent"},
	{"internal/service"},
	{"internal/surface", "roles"},
	{"cmd", "bench", "examples", "internal/e2e"},
}

func floorOf(t *testing.T, folder string) int {
	floor := slices.IndexFunc(floors, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(f string) bool { return strings.HasPrefix(folder+"/", f+"/") })
	})
	if floor < 0 {
		t.Errorf("%s is on no floor; see docs/development/architecture.md", folder)
	}
	return floor
}

// sources parses the Go files that are not tests, by their folder.
func sources(t *testing.T) map[string][]*ast.File {
	files, root := map[string][]*ast.File{}, os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && name != "." && d.IsDir() && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, 0)
		files[path.Dir(name)] = append(files[path.Dir(name)], file)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatal("no source was read: ", err)
	}
	return files
}

func TestImportsPointDown(t *testing.T) {
	for folder, files := range sources(t) {
		floor := floorOf(t, folder)
		for _, file := range files {
			for _, spec := range file.Imports {
				imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/chilpan/chilpan/")
				if ours && floorOf(t, imported) > floor {
					t.Errorf("%s imports %s, which is on a higher floor", folder, imported)
				}
			}
		}
	}
}

// What users can call stays for ever, so it must be meant for them.
func TestEveryPublicFunctionIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/go.md")
	if err != nil {
		t.Fatal(err)
	}
	all := sources(t)
	for _, folder := range []string{"blackboard", "blackboard/server", "roles"} {
		for _, file := range all[folder] {
			for _, declaration := range file.Decls {
				f, ok := declaration.(*ast.FuncDecl)
				if !ok || !f.Name.IsExported() || slices.Contains([]string{"String", "Error", "Is", "MarshalText", "UnmarshalText"}, f.Name.Name) {
					continue
				}
				hidden := f.Recv != nil && !ast.IsExported(strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"))
				if !hidden && !regexp.MustCompile("[`.]"+f.Name.Name+`\b`).Match(page) {
					t.Errorf("docs/guides/go.md does not show %s of package %s; show it, or make it internal", f.Name, folder)
				}
			}
		}
	}
}
