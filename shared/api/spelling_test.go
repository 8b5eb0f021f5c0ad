package api_test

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
	"strconv"
	"strings"
	"testing"

	"toolgate/shared/api"
)

var (
	// These match a path of either API. A sentence in Go may still name one, and so may another server's URL, in which
	// it follows a port.
	versionedInGo    = regexp.MustCompile(`^\.?/?(api/|v1\b)`)
	versionedInAsset = regexp.MustCompile(`api/v1|[^\d]/v1\b`)

	// pageRegistrars take a pattern of the portal's own pages, many of which are named as the API's collections are.
	pageRegistrars = []string{"get", "post", "signedIn"}
)

func TestClientsSpellNoAPIPath(t *testing.T) {
	module := os.DirFS("../..")
	for _, dir := range []string{"functions/portal", "infra/toolgate", "infra/local"} {
		err := fs.WalkDir(module, dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(module, name)
			for _, spelt := range spellings(t, name, string(source)) {
				t.Errorf("%s has %s: use the route table, or a constant of paths.go", name, spelt)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestSpellingsAreFound(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"a.go", `package p; var _ = url + "/api/v1/keys"`, "/api/v1/keys"},
		{"a.go", `package p; var _ = url + "/v1/models"`, "/v1/models"},
		{"a.go", `package p; var _ = api.Prefix + "/vault/secrets/" + name`, "/vault/secrets/"},
		{"a.go", `package p; var _ = api.Send[T](ctx, c, method, path, nil)`, "api.Send"},
		{"a.go", `package p; var _ = p.get("/keys", func() { read("/audit?limit=1") })`, "/audit?limit=1"},
		{"a.html", `<a href="api/v1/openapi.json">`, "api/v1"},
		{"a.js", `fetch(gateway + '/v1/models')`, "'/v1"},
	} {
		if got := spellings(t, c.name, c.source); !slices.Equal(got, []string{c.want}) {
			t.Errorf("in %s it found %q, want %q", c.source, got, c.want)
		}
	}
}

// spellings returns the API's paths that a source file spells, and its calls that go round the table.
func spellings(t *testing.T, name, source string) (found []string) {
	if path.Ext(name) != ".go" {
		return versionedInAsset.FindAllString(source, -1)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	pagePatterns := map[ast.Node]bool{}
	tails := map[ast.Node]bool{} // What is added to another address, such as a page's, and so begins no path.
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok && slices.Contains(pageRegistrars, method.Sel.Name) {
				pagePatterns[node.Args[0]] = true
			}
		case *ast.BinaryExpr:
			tails[node.Y] = !strings.HasSuffix(types.ExprString(node.X), "api.Prefix")
		case *ast.SelectorExpr:
			if name := types.ExprString(node); name == "api.Send" || name == "api.All" {
				found = append(found, name)
			}
		case *ast.BasicLit:
			text, _ := strconv.Unquote(node.Value) // A number has no text.
			if versionedInGo.MatchString(text) || !pagePatterns[node] && !tails[node] && isTablePath(text) {
				found = append(found, text)
			}
		}
		return !pagePatterns[node]
	})
	return found
}

// isTablePath reports whether text begins as the Path of some route does.
func isTablePath(text string) bool {
	withoutQuery, _, _ := strings.Cut(text, "?")
	return slices.ContainsFunc(api.Operations(), func(op api.Operation) bool {
		root := "/" + strings.Split(op.Path, "/")[1]
		return strings.HasPrefix(withoutQuery+"/", root+"/")
	})
}
