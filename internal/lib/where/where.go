// Package where evaluates the expressions that narrow a role's trigger.
package where

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"
)

// Fields are an entry decoded from JSON.
type Fields = map[string]any

// defaults holds every field that an expression may name, with the value it has
// when the entry leaves it out.
var defaults = Fields{
	"id": "", "board": "", "kind": "", "text": "", "author": "", "time": "",
	"data": Fields{}, "title": "", "source": "", "line": 0, "unit": "", "tags": []any{},
	"key": "", "version": 0, "scope": "", "parent": "", "run": "", "cites": []any{},
	"confidence": nil, "pinned": false, "visible_to": []any{}, "system": false,
}

// An Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	program *vm.Program
}

// Compile rejects bad syntax and unknown field names.
func Compile(source string) (*Expr, error) {
	env := types.Map{"path": types.Array(types.Any)}
	for name := range defaults {
		env[name] = types.Any
	}
	// Without the clock, the same entry always gets the same verdict.
	program, err := expr.Compile(source, expr.Env(env), expr.DisableBuiltin("now"))
	if err != nil {
		return nil, oneLine(err)
	}
	// The library's own option for this would read a missing field as false.
	if kind := program.Node().Type().Kind(); kind != reflect.Bool && kind != reflect.Interface {
		return nil, fmt.Errorf("the result is of type %s, not true or false", kind)
	}
	return &Expr{program}, nil
}

// Match evaluates the expression over an entry and its ancestors, root first.
// Any result but true or false is an error.
func (e *Expr) Match(entry Fields, path []Fields) (bool, error) {
	env := withDefaults(entry)
	ancestors := make([]any, len(path))
	for i, ancestor := range path {
		ancestors[i] = withDefaults(ancestor)
	}
	env["path"] = ancestors
	result, err := expr.Run(e.program, env)
	if err != nil {
		return false, oneLine(err)
	}
	verdict, ok := result.(bool)
	if !ok {
		return false, oneLine(fmt.Errorf("the result is %v, not true or false", result))
	}
	return verdict, nil
}

func withDefaults(entry Fields) Fields {
	fields := maps.Clone(defaults)
	maps.Copy(fields, entry)
	return fields
}

// oneLine drops the source excerpt that the library appends to its errors.
func oneLine(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(strings.TrimSpace(located.Message))
	}
	return errors.New(strings.ReplaceAll(err.Error(), "\n", " "))
}
