package policyfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// Load reads the policy file at path: plain or gzip, or "-" for standard input.
func Load(path string) (*File, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file)
}

// Parse reads data as the contents of a file called name.
func Parse(name string, data []byte) (*File, error) {
	file, err := textfile.New(name, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return read(file)
}

func read(file *textfile.File) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fault.At(file.Name, 0, fmt.Sprintf("is larger than the %d MiB that a policy file may be", maxBytes>>20), "name a file that usher train wrote")
	}
	k, err := readKind(file.Name, data)
	if err != nil {
		return nil, err
	}
	contents := stored{Rule: k.Blank()}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&contents); err != nil {
		return nil, undecodable(file.Name, data, err)
	}
	f := &File{Name: file.Name, Training: contents.Training, Rule: contents.Rule}
	if f.Scenario, err = contents.TrainedFor.restore(); err != nil {
		return nil, damaged(f.Name, 0, "trained_for: "+err.Error())
	}
	if f.Rule == nil {
		return nil, damaged(f.Name, 0, "it has no rule")
	}
	if err := f.Rule.Check(f.Subject()); err != nil {
		return nil, damaged(f.Name, 0, "rule: "+err.Error())
	}
	return f, nil
}

// readKind reads no more than every version of the format will have.
func readKind(name string, data []byte) (*policy.Kind, error) {
	var head struct {
		Format  string  `json:"format"`
		Version int     `json:"version"`
		Kind    string  `json:"kind"`
		Rule    present `json:"rule"`
	}
	notPolicy := fault.At(name, 0, "is not a policy file", "name a file that usher train wrote")
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil, notPolicy
	}
	err := json.Unmarshal(data, &head)
	k := policy.KindNamed(head.Kind)
	switch _, malformed := errors.AsType[*json.SyntaxError](err); {
	case !malformed && head.Format != format:
		return nil, notPolicy
	case head.Version > version:
		return nil, fault.At(name, 0, fmt.Sprintf("is a policy file of version %d, and this usher reads up to version %d", head.Version, version),
			"upgrade usher, or train again with this one")
	case err != nil:
		return nil, undecodable(name, data, err)
	case head.Version < 1 || head.Kind == "" || !bool(head.Rule):
		return nil, damaged(name, 0, "it lacks its version, kind or rule")
	case k == nil:
		return nil, fault.At(name, 0, "holds a rule of the unknown kind "+spelling.Quote(head.Kind), "upgrade usher, or train again with this one")
	}
	return k, nil
}

// present notes that a field is there, without keeping it.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

func undecodable(name string, data []byte, err error) error {
	cause, offset := strings.TrimPrefix(err.Error(), "json: "), -1
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = int(syntax.Offset)
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.TrimPrefix(mismatch.Field, "Training.") // which is embedded, and no key of the file
		cause, offset = fmt.Sprintf("%q cannot be this %.40s", field, mismatch.Value), int(mismatch.Offset)
	} else if field, ok := strings.CutPrefix(cause, "unknown field "); ok {
		offset = bytes.Index(data, []byte(field+":"))
	}
	if offset < 0 {
		return damaged(name, 0, cause)
	}
	return damaged(name, 1+bytes.Count(data[:min(max(offset-1, 0), len(data))], []byte("\n")), cause)
}

func damaged(name string, line int, cause string) error {
	printable := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, cause)
	return fault.At(name, line, fmt.Sprintf("the policy file is damaged (%.300s)", printable), "restore it from a copy, or train again")
}
