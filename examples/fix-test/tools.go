// Tools lists, reads, edits and tests the Go module in ./module, for the team in team.yaml.
//
// A call's arguments arrive as JSON on standard input. What it prints goes to the model, so
// each error says what to do next. It is one file so that it builds anywhere, with no go.mod.
package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// moduleDir is relative to the team file, in whose folder commands run.
const moduleDir = "module"

// Each command reaches files through a root, which no path or symbolic link can lead out of.
var commands = map[string]func(module *os.Root) error{
	"list": list, "read": read, "edit": edit, "test": test, "verify": verify,
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 || commands[args[0]] == nil {
		return errors.New("usage: tools list|read|edit|test|verify")
	}
	module, err := os.OpenRoot(moduleDir)
	if err != nil {
		return err
	}
	defer module.Close()
	return commands[args[0]](module)
}

// list prints the path of each file that is not hidden.
func list(module *os.Root) error {
	return fs.WalkDir(module.FS(), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch hidden := path != "." && strings.HasPrefix(d.Name(), "."); {
		case hidden && d.IsDir():
			return fs.SkipDir
		case !hidden && !d.IsDir():
			fmt.Println(path)
		}
		return nil
	})
}

// read prints a file with no line numbers, so that any part of it can be copied into an edit.
func read(module *os.Root) error {
	var call struct{ Path string }
	if err := decode(&call); err != nil {
		return err
	}
	text, err := readFile(module, call.Path)
	fmt.Print(text)
	return err
}

// edit replaces the one occurrence of a text. If it fails, the file is as it was.
func edit(module *os.Root) error {
	var call struct{ Path, Old, New string }
	if err := decode(&call); err != nil {
		return err
	}
	// In lower case, since some file systems ignore case.
	if name := strings.ToLower(call.Path); !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
		return fmt.Errorf("%s may not be changed; edit only .go files that are not tests", call.Path)
	}
	text, err := readFile(module, call.Path)
	if err != nil {
		return err
	}
	at := strings.Index(text, call.Old)
	switch {
	case call.Old == call.New:
		return errors.New("old and new are the same, so nothing was changed")
	case at < 0:
		return fmt.Errorf("the old text is not in %s, so nothing was changed; read the file again, and copy the text with its tabs and line breaks", call.Path)
	case at != strings.LastIndex(text, call.Old):
		return fmt.Errorf("the old text is in %s more than once, so nothing was changed; add the lines around it to both old and new", call.Path)
	}
	if err := replaceFile(module, call.Path, text[:at]+call.New+text[at+len(call.Old):]); err != nil {
		return fmt.Errorf("%s was not changed: %w", call.Path, err)
	}
	fmt.Printf("Replaced the text at %s:%d.\n", call.Path, 1+strings.Count(text[:at], "\n"))
	return nil
}

// test fails if the tests do. Of a failure that is too long, the model is shown both ends.
func test(module *os.Root) error {
	output, passed, err := goTest(module)
	fmt.Print(output)
	if err == nil && !passed {
		return errors.New("go test failed")
	}
	return err
}

// verify is a role and not a tool: it prints a run of the tests as an entry.
func verify(module *os.Root) error {
	output, passed, err := goTest(module)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"text": output, "data": map[string]bool{"passed": passed}})
}

func decode(arguments any) error {
	if err := json.NewDecoder(os.Stdin).Decode(arguments); err != nil {
		return fmt.Errorf("read the arguments as JSON from standard input: %w", err)
	}
	return nil
}

func readFile(module *os.Root, path string) (string, error) {
	data, err := module.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%w; give a path that list shows", err)
	}
	return string(data), nil
}

// replaceFile writes a new file and renames it over the old, so that a crash leaves one or
// the other whole. It may also leave the temporary file, whose name hides it from Go and list.
func replaceFile(module *os.Root, path, text string) error {
	old, err := module.Lstat(path)
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	temporary := filepath.Join(filepath.Dir(path), ".edit-"+rand.Text())
	file, err := module.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = module.Remove(temporary) }() // it is gone if the rename succeeds
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Chmod(old.Mode()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return module.Rename(temporary, path)
}

// timing matches how long go test says that a test or package took.
var timing = regexp.MustCompile(`(?m)( \(\d+\.\d+s\)|\t\d+\.\d+s)$`)

// goTest runs all the module's tests. Its output has no timings: Chilpan stops a loop when
// a call keeps giving the same result, and they would make each result look new.
func goTest(module *os.Root) (output string, passed bool, err error) {
	// The timeout is well within the team file's, so an endless loop comes back as a stack trace.
	cmd := exec.Command("go", "test", "-count=1", "-timeout=1m", "./...")
	cmd.Dir = module.Name()
	printed, err := cmd.CombinedOutput()
	output = timing.ReplaceAllString(string(printed), "")
	switch {
	case err == nil:
		return "The tests pass.\n" + output, true, nil
	case cmd.ProcessState != nil && cmd.ProcessState.Exited():
		return "The tests fail.\n" + output, false, nil
	}
	return output, false, fmt.Errorf("run go test: %w", err)
}
