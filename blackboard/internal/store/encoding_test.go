package store

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	bb "github.com/chilpan/chilpan/blackboard"
)

// randomize sets every field, or leaves one in three as it is.
func randomize(v reflect.Value, random *rand.Rand) {
	if v.Kind() != reflect.Struct && random.IntN(3) == 0 {
		return
	}
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		if random.IntN(3) > 0 {
			v.Set(reflect.ValueOf(time.Unix(random.Int64N(1<<35)-1<<33, random.Int64N(1e9)).UTC()))
		}
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(strconv.Itoa(random.Int())))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(v.Elem(), random)
	case v.CanInt():
		v.SetInt(random.Int64()>>random.IntN(63) - 5)
	case v.CanUint():
		v.SetUint(random.Uint64() >> random.IntN(64))
	case v.CanFloat():
		v.SetFloat(random.NormFloat64())
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("칠\x00" + strconv.Itoa(random.Int()))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			randomize(field, random)
		}
	case v.Kind() == reflect.Slice:
		for range 1 + random.IntN(3) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			randomize(v.Index(v.Len()-1), random)
		}
	default:
		v.Set(reflect.MakeMap(v.Type()))
		for range 1 + random.IntN(3) {
			k, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			randomize(k, random)
			randomize(value, random)
			v.SetMapIndex(k, value)
		}
	}
}

// This fails if a record has a field that encoding.go leaves out.
func TestEveryFieldOfABinaryRecordComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, blank := range []any{bb.Entry{}, bb.Board{}, bb.Task{}, bb.Run{}, bb.Call{}, bb.Change{}, Tally{}} {
		for range 100 {
			record, back := reflect.New(reflect.TypeOf(blank)), reflect.New(reflect.TypeOf(blank))
			randomize(record.Elem(), random)
			if tally, ok := record.Interface().(*Tally); ok {
				tally.Scope = "" // it is in the key
			}
			data, err := encode(record.Elem().Interface())
			check(t, err)
			check(t, decode(data, back.Interface()))
			if diff := cmp.Diff(record.Interface(), back.Interface()); diff != "" || data[0] != binaryTag {
				t.Fatalf("%T, starting with %q: %s", blank, data[0], diff)
			}
			for _, wrong := range [][]byte{data[:1+random.IntN(len(data)-1)], append(data, 0)} {
				if decode(wrong, back.Interface()) == nil {
					t.Fatalf("%T was decoded from %d bytes of %d", blank, len(wrong), len(data))
				}
			}
		}
	}
}

func TestAnEntryComesBackAsItsJSONWould(t *testing.T) {
	for _, given := range []string{
		`{"kind":"note","text":"","time":"2026-03-01T09:00:00.5+09:00","data":{"a":[1,"b c"]},"confidence":0}`,
		`{"kind":"note","text":"x","time":"1969-03-01T09:00:00-03:30"}`,
	} {
		var e, back bb.Entry
		check(t, json.Unmarshal([]byte(strings.ReplaceAll(given, ",", ",\n ")), &e))
		data, err := encode(e)
		check(t, err)
		check(t, decode(data, &back))
		if got, _ := json.Marshal(back); string(got) != given || bytes.Contains(back.Data, []byte("\n")) {
			t.Errorf("%s came back as %s, with the data %q", given, got, back.Data)
		}
	}
}

func TestANewEntryIsStoredInBinary(t *testing.T) {
	db, err := openReadOnly(filled(t, 1))
	check(t, err)
	defer db.Close()
	check(t, db.view(func(tx *Tx) error {
		if stored := tx.get(entries, idKey(bb.EntryID(1))); len(stored) == 0 || stored[0] != binaryTag {
			t.Errorf("it is stored as %q", stored)
		}
		return nil
	}))
}
