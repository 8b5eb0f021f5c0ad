package main

import (
	"cmp"
	"context"
	_ "embed"
	"io"
	"path/filepath"
	"strings"
	"text/template"

	"toolgate/infra/local"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

//go:embed welcome.txt
var welcomeText string

var welcomeTemplate = template.Must(template.New("welcome").Option("missingkey=error").Funcs(template.FuncMap{
	"word": func(text string) string { return "'" + withinQuotes(text) + "'" },
	"json": func(text string) string { return withinQuotes(string(rawjson.String(text))) },

	"chatPath":   func() string { return api.ChatCompletionsPath },
	"modelsPath": func() string { return api.ChatModelsPath },
	"mcpPath":    func() string { return api.MCPPath },
	"signInPath": func() string { return api.SignInPath },
}).Parse(welcomeText))

// withinQuotes returns text for use between a shell's single quotes.
func withinQuotes(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }

// welcome prints commands to paste. They name the keys by variable, so that no key reaches the terminal.
func welcome(ctx context.Context, w io.Writer, g *local.Gateway, withDemo bool, realModel string) error {
	envFile, err := filepath.Abs(g.EnvFile)
	if err != nil {
		return err
	}
	link, err := g.SignInLink(context.WithoutCancel(ctx)) // An early signal is a clean stop.
	if err != nil {
		return err
	}
	return welcomeTemplate.Execute(w, map[string]any{
		"URL": g.URL, "Link": link, "EnvFile": envFile, "Servers": g.MCPKey != "",
		"Model": cmp.Or(realModel, demo.ModelName), "RealModel": realModel != "",
		"Demo": withDemo, "Helpdesk": g.URL + demo.HelpdeskPath, "Secret": demo.SecretName,
		"People": g.DemoPeople, "Employee": demo.Employee.Name, "Reviewer": demo.Reviewer.Name, "Notes": demo.NotesName,
	})
}
