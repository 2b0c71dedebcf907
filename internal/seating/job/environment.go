package job

import (
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/usher/usher/internal/fault"
)

// PassVariables adds to the job's environment. Each variable is NAME=VALUE, or names whose values here
// are passed on, with commas between them. A name may be a pattern, such as CF*. It returns those that match nothing.
func (j *Job) PassVariables(variables []string) (unset []string, err error) {
	for _, variable := range variables {
		names, _, hasValue := strings.Cut(variable, "=")
		if names == "" || hasValue && strings.ContainsAny(names, "*?[,") {
			return nil, fault.Usage(fmt.Sprintf("--env %q does not name one variable", variable), "write NAME, a pattern or NAME=VALUE")
		}
		if hasValue {
			j.Env = append(j.Env, variable)
			continue
		}
		for pattern := range strings.FieldsFuncSeq(names, func(c rune) bool { return c == ',' || c == ' ' }) {
			before := len(j.Env)
			for _, entry := range os.Environ() {
				name, _, _ := strings.Cut(entry, "=")
				matches, err := path.Match(pattern, name)
				if err != nil {
					return nil, fault.Usage(fmt.Sprintf("--env %q is not a pattern", pattern), "use *, ? and [...] as in a shell")
				}
				if matches {
					j.Env = append(j.Env, entry)
				}
			}
			if len(j.Env) == before {
				unset = append(unset, pattern)
			}
		}
	}
	return unset, nil
}
