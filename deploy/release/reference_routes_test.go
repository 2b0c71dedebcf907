package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

// TestReferenceOfRoutes reads docs/openapi.json, which a test of the API keeps current.
func TestReferenceOfRoutes(t *testing.T) {
	var api openAPI
	if err := json.Unmarshal([]byte(readDoc(t, "openapi.json")), &api); err != nil {
		t.Fatal(err)
	}
	checkPage(t, "reference/routes.md", api.page())
}

// openAPI is as much of an OpenAPI description as the page shows.
type openAPI struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]schema }
}

type operation struct {
	Summary, Description string
	Parameters           []struct {
		Name, In, Description string
		Schema                schema
	}
	RequestBody body
	Responses   map[string]body
}

type body struct {
	Content map[string]struct{ Schema schema }
}

type schema struct {
	Ref                 string          `json:"$ref"`
	Type                json.RawMessage // a name, or a list of names
	Format, Description string
	Enum                []string
	OneOf               []schema
	Items               *schema
	Properties          map[string]schema
}

const routesIntro = `# HTTP routes

These are the routes of the [service](service.md), whose page has the rules for retries, errors and tokens.
[openapi.json](../openapi.json) describes them for code generators, and a running service has it at ` + "`/openapi.json`" + `.

## Routes

`

func (api openAPI) page() string {
	var page strings.Builder
	page.WriteString(generatedNote + routesIntro + tableHead("Route", "What it does", "Token", "Body", "Answer"))
	var queries []string
	for _, route := range slices.Sorted(maps.Keys(api.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(api.Paths[route])) {
			op, name := api.Paths[route][method], "`"+strings.ToUpper(method)+" "+route+"`"
			page.WriteString(tableRow(name, markdownEscaper.Replace(op.Summary), op.token(), op.RequestBody.text(), op.answer()))
			for _, p := range op.Parameters {
				if p.In == "query" {
					queries = append(queries, tableRow(name, "`"+p.Name+"`", p.Schema.text(), markdownEscaper.Replace(p.Description)))
					name = ""
				}
			}
		}
	}
	page.WriteString("\n## Query parameters\n\n" + tableHead("Route", "Parameter", "Type", "Meaning") + strings.Join(queries, ""))

	page.WriteString("\n## Objects\n")
	for _, name := range slices.Sorted(maps.Keys(api.Components.Schemas)) {
		page.WriteString("\n### " + name + "\n\n" + tableHead("Field", "Type", "Meaning"))
		fields := api.Components.Schemas[name].Properties
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			page.WriteString(tableRow("`"+field+"`", fields[field].text(), markdownEscaper.Replace(fields[field].Description)))
		}
	}
	return page.String()
}

// token shortens "Where tokens are set, it needs the admin token." to "admin".
func (op operation) token() string {
	return strings.NewReplacer("Where tokens are set, it needs ", "", "the ", "", " token.", "").Replace(op.Description)
}

func (op operation) answer() string {
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		if strings.HasPrefix(status, "2") {
			return strings.TrimSpace(status + " " + op.Responses[status].text())
		}
	}
	return ""
}

func (b body) text() string {
	var kinds []string
	for _, mediaType := range slices.Sorted(maps.Keys(b.Content)) {
		if s := b.Content[mediaType].Schema; s.Ref != "" {
			kinds = append(kinds, s.text())
		} else {
			kinds = append(kinds, mediaType)
		}
	}
	return strings.Join(kinds, " or ")
}

func (s schema) text() string {
	switch {
	case s.Ref != "":
		return fmt.Sprintf("[%s](#%s)", path.Base(s.Ref), strings.ToLower(path.Base(s.Ref)))
	case s.Items != nil:
		return "list of " + s.Items.text()
	case len(s.Enum) > 0:
		return "`" + strings.Join(s.Enum, "`, `") + "`"
	case s.Format == "date-time":
		return s.Format
	case len(s.OneOf) > 0:
		var choices []string
		for _, choice := range s.OneOf {
			choices = append(choices, choice.text())
		}
		return strings.Join(choices, " or ")
	}
	return strings.Join(strings.FieldsFunc(string(s.Type), func(r rune) bool { return r < 'a' || r > 'z' }), " or ")
}
